export const RETCODE_OK = 0;
export const RETCODE_ERROR = 1;
export const RETCODE_UNSUPPORTED = 2;
export const RETCODE_BAD_PARAMETER = 3;
export const RETCODE_PRECONDITION_NOT_MET = 4;
export const RETCODE_OUT_OF_RESOURCES = 5;
export const RETCODE_NOT_ENABLED = 6;
export const RETCODE_IMMUTABLE_POLICY = 7;
export const RETCODE_INCONSISTENT_POLICY = 8;
export const RETCODE_ALREADY_DELETED = 9;
export const RETCODE_TIMEOUT = 10;
export const RETCODE_NO_DATA = 11;
export const RETCODE_ILLEGAL_OPERATION = 12;

export type ReturnCode_t = 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 | 11 | 12;

const CODE_NAMES = [
  "OK",
  "ERROR",
  "UNSUPPORTED",
  "BAD_PARAMETER",
  "PRECONDITION_NOT_MET",
  "OUT_OF_RESOURCES",
  "NOT_ENABLED",
  "IMMUTABLE_POLICY",
  "INCONSISTENT_POLICY",
  "ALREADY_DELETED",
  "TIMEOUT",
  "NO_DATA",
  "ILLEGAL_OPERATION",
] as const;

/** A failed operation. `code` is the standard's return code; the message gives its name, the cause and the remedy. */
export class DdsError extends Error {
  override readonly name = "DdsError";
  readonly code: ReturnCode_t;

  constructor(code: ReturnCode_t, message: string, options?: ErrorOptions) {
    super(`${CODE_NAMES[code]}: ${message}`, options);
    this.code = code;
  }
}
