/** What arrived while the process was stopped is read within this time of its continuing. */
const CATCH_UP_MS = 2000;
/** Sockets may be read before the signal is delivered. */
const SIGNAL_DELAY_MS = 500;

/**
 * The topics of which a writer ended while this process was stopped, as by Ctrl-Z. Only a HEARTBEAT reveals what was
 * missed, and that writer's last one may never have left a connection that was full.
 */
export class UnseenEndings {
  readonly topics = new Set<string>();
  readonly #leftAt = new Map<string, number>();
  #continuedAt = -Infinity;

  onWriterLeft(topicName: string): void {
    const now = performance.now();
    this.#leftAt.set(topicName, now);
    if (now - this.#continuedAt < CATCH_UP_MS) this.topics.add(topicName);
  }

  onContinued(): void {
    this.#continuedAt = performance.now();
    for (const [topicName, at] of this.#leftAt)
      if (this.#continuedAt - at < SIGNAL_DELAY_MS) this.topics.add(topicName);
  }
}
