import type { Duration_t } from "../index.js";

/** How long a call may wait. */
export interface WaitOptions {
  /** After this the call rejects with TIMEOUT. Default: 10 s. */
  readonly max_wait?: Duration_t | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** The argument of a `close`. */
export interface CloseOptions {
  /** How long to wait for what is in flight. */
  readonly max_wait?: Duration_t | undefined;
}

export const WAIT_OPTIONS = ["max_wait", "signal"];
export const DEFAULT_MAX_WAIT: Duration_t = { sec: 10, nanosec: 0 };
