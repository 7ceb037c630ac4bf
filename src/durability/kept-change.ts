import type { Duration_t } from "../base/time.js";
import type { Guid } from "../rtps/protocol.js";

/** What the service remembers of a change, beside its payload. */
export interface ChangeHeader {
  /** The original writer, and its number for the change. */
  readonly writer: Guid;
  readonly writerSn: number;
  readonly keyHash: string;
  /** `DISPOSED` and `UNREGISTERED` bits, or 0 for a sample. The payload is then the key. */
  readonly status: number;
  readonly sec: number;
  readonly nanosec: number;
  readonly lifespan: Duration_t | undefined;
  /** On a dispose: the time of day at which its instance was left with no writer (DUR-6), or 0. */
  abandonedAt: number;
}

/** A change as the store lists it. Its payload stays on disk. */
export interface StoredChange {
  readonly key: number;
  readonly header: ChangeHeader;
  readonly payloadBytes: number;
}
