import { DdsError, RETCODE_ERROR } from "../index.js";

/** The replier's handler has thrown, or has returned what does not fit the reply's type. Its code is `RETCODE_ERROR`. */
export class RemoteError extends DdsError {
  /** @internal */
  constructor(message: string) {
    super(RETCODE_ERROR, message.split("\n"));
    // It is the handler's message, so it does not start with the name of a return code as others do.
    this.message = this.message.slice("ERROR: ".length);
  }
}
