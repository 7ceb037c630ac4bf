import { RunningTimer } from "../../base/running-timer.js";
import { DEFAULT_LINGER_MS } from "../../endpoint/writer/linger-timer.js";
import type { Entity } from "../infrastructure/entity.js";
import type { ParticipantRuntime } from "./participant-runtime.js";

/** The result of closing a participant. */
export interface CloseResult {
  /**
   * How many accepted samples and messages were neither delivered nor stored as promised, in the participant's whole
   * life: those that a RELIABLE reader had not acknowledged when it was lost or time was up, and those never stored.
   */
  undelivered: number;
}

/**
 * One participant's close. It drains the layers, deletes the entities, waits for the lingering writers, and leaves.
 * @internal
 */
export class ParticipantClosing {
  readonly done: Promise<CloseResult>;
  #resumeHandlers = (_: CloseResult) => {};
  readonly #resumed = new Promise<CloseResult>((resolve) => (this.#resumeHandlers = resolve));
  #lingerMs: number;

  constructor(
    private readonly participant: Pick<Entity, "children" | "destroy">,
    private readonly runtime: ParticipantRuntime,
    private readonly maxWaitMs: number | undefined,
  ) {
    this.#lingerMs = maxWaitMs ?? DEFAULT_LINGER_MS;
    this.done = this.#close();
  }

  /** As `done`, for a handler whose reply may be one of the `LastReplies`. */
  untilOnlyRepliesRemain(): Promise<CloseResult> {
    return Promise.race([this.done, this.#resumed]);
  }

  async #close(): Promise<CloseResult> {
    const { runtime, participant } = this;
    // With nothing to drain there is no `await`, so the entities are already deleted when the caller gets the promise.
    if (runtime.drainables.size > 0) await this.#drain();
    const replies = [...runtime.drainables].flatMap(({ lastReplies }) => lastReplies ?? []);
    const needed = new Set(replies.flatMap((each) => each.neededEntities()));
    if (needed.size > 0) {
      for (const child of [...participant.children].reverse()) if (!needed.has(child)) child.destroy();
      await this.#linger();
      this.#resumeHandlers({ undelivered: runtime.undeliveredCount });
      await this.#holdingClock(Promise.all(replies.map((each) => each.send())));
    }
    participant.destroy();
    await this.#linger();
    await runtime.leave();
    return { undelivered: runtime.undeliveredCount };
  }

  async #drain(): Promise<void> {
    const { runtime, maxWaitMs } = this;
    const limit = new RunningTimer(runtime.reactor, () => {});
    limit.start(maxWaitMs ?? Infinity);
    const counts = await this.#holdingClock(Promise.all([...runtime.drainables].map((each) => each.drain(maxWaitMs))));
    for (const count of counts) runtime.undeliveredCount += count;
    if (maxWaitMs !== undefined && maxWaitMs < Infinity) this.#lingerMs = limit.remainingMs;
    limit.cancel();
  }

  #linger(): Promise<unknown> {
    const writers = [...this.runtime.lingeringWriters];
    for (const writer of writers) writer.giveUpAfter(this.#lingerMs);
    return this.#holdingClock(Promise.all(writers.map(({ done }) => done)));
  }

  /** Keeps virtual time advancing until the promise settles. */
  #holdingClock<T>(promise: Promise<T>): Promise<T> {
    return promise.finally(this.runtime.reactor.clock.hold());
  }
}
