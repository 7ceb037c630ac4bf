import { writeGap } from "../messages/control-submessages.js";
import type { MessageBuilder } from "../messages/message-builder.js";
import type { Addressed } from "../messages/submessages.js";

/** A range of changes that are irrelevant to a reader. Its GAP waits for the next DATA or HEARTBEAT, to save a message. */
export class OwedGap {
  #start = 0;
  #end = 0;
  #filterVersion: number | undefined;

  constructor(private readonly ids: Addressed) {}

  get isEmpty(): boolean {
    return this.#start === this.#end;
  }

  /** Whether `add` may be called without a `write` before it. */
  takes(start: number, filterVersion: number | undefined): boolean {
    return this.isEmpty || (start === this.#end && filterVersion === this.#filterVersion);
  }

  add(start: number, end: number, filterVersion: number | undefined): void {
    if (this.isEmpty) this.#start = start;
    this.#end = end;
    this.#filterVersion = filterVersion;
  }

  write(out: MessageBuilder): void {
    if (!this.isEmpty) writeGap(out, this.ids, this.#start, this.#end, this.#filterVersion);
    this.#start = this.#end;
  }
}
