import type { CacheChange } from "./cache-change.js";

/**
 * A writer's changes by sequence number: the HistoryCache of RTPS 2.5 §8.2.2, as a `StatefulWriter` uses it.
 * A cache whose contents do not depend on acknowledgements has none of the optional members.
 */
export interface HistoryCache<Change extends CacheChange = CacheChange> {
  /** The standard's `get_seq_num_min`. It is `lastSn + 1` if the cache is empty. */
  readonly firstSn: number;
  /**
   * The highest sequence number so far, even if its change has been removed. RTPS calls it `lastChangeSequenceNumber`.
   */
  readonly lastSn: number;
  get(sn: number): Change | undefined;
  /** The first change whose number is at least `sn`. */
  from(sn: number): Change | undefined;

  readonly windowBytes?: number;
  /** Whether the unacknowledged changes have filled the send window. */
  readonly isWindowFull?: boolean;
  /** No reader needs the changes below `sn` any more. */
  releaseBelow?(sn: number): void;
  /** The next change gets a record of its own. With `maxBytes`, no later record of coalesced changes is larger. */
  endCoalescing?(maxBytes?: number): void;
}
