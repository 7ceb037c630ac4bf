import { OrderedList } from "../base/ordered-list.js";
import { ReaderInstance, Source } from "../history/reader-records.js";
import type { Copy } from "./copy.js";

/** A live writer, as a shelf knows it. */
export class Author extends Source {
  isAlive = true;
  /** They matter only while it lives, so they are never stored. */
  readonly unregistrations = new Set<Copy>();
}

/** What a shelf has of one instance. It is a reader's instance as far as ownership and ordering go. */
export class Holding extends ReaderInstance {
  readonly copies = new OrderedList<Copy>();
  /** The changes of state since the last sample. */
  endings: Copy[] = [];
  /** The dispose that is in force. */
  dispose: Copy | undefined;

  constructor(readonly keyHash: string) {
    super(0, keyHash, undefined);
  }
}
