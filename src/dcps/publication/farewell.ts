import { DdsError, RETCODE_ALREADY_DELETED } from "../../base/errors.js";
import { Timer } from "../../base/timers.js";
import type { Context, Lingering } from "../infrastructure/context.js";
import type { Outflow } from "./outflow.js";

export const DEFAULT_LINGER_MS = 5000;
/** With the data delivered, what is left is worth only a short wait: unregistrations, and best-effort samples. */
const LAST_WORDS_MS = 500;

export interface FarewellSteps {
  /** Whether a durability service may still come for the data, which unregistering would take from it. */
  awaitsService(): boolean;
  acknowledged(): number;
  unregisterAll(): void;
  withdraw(): void;
}

/** A deleted writer, which stays until its readers have its data and its unregistrations, or time is up. */
export class Farewell implements Lingering {
  readonly done: Promise<number>;
  readonly #timer: Timer;
  #resolve: (undelivered: number) => void = () => {};
  #lastDataSn: number | undefined;
  #undelivered = 0;
  #isDone = false;

  constructor(
    private readonly outflow: Outflow,
    private readonly steps: FarewellSteps,
    private readonly context: Context,
  ) {
    this.done = new Promise((resolve) => {
      this.#resolve = resolve;
    });
    this.#timer = new Timer(context.reactor, () => this.#giveUp());
    context.lingering.add(this);
    this.giveUpAfter(DEFAULT_LINGER_MS);
    outflow.onProgress = () => this.#advance();
    outflow.hurry();
    outflow.writer.onProgress();
  }

  giveUpAfter(milliseconds: number): void {
    this.#timer.set(this.context.reactor.clock.now() + milliseconds);
    this.outflow.writer.onProgress();
  }

  get hasUnregistered(): boolean {
    return this.#lastDataSn !== undefined;
  }

  /** Call before a reader is given up as lost: what it has not acknowledged is undelivered. */
  countUndelivered(from: number): void {
    const { log } = this.outflow.writer;
    let count = 0;
    for (let change = log.from(from); change; change = log.from(change.sn + 1)) {
      if (change.status === 0 && change.instance && !change.superseded)
        count += Math.min(change.sn - from, change.bundled) + 1;
    }
    this.#undelivered = Math.max(this.#undelivered, count);
  }

  #advance(): void {
    const { writer, queue } = this.outflow;
    if (this.#isDone || queue.size > 0 || this.steps.awaitsService()) return;
    const lastDataSn = this.#unregister();
    if (writer.isIdle) this.#finish();
    else if (writer.acknowledged >= lastDataSn) this.#timer.setNoLaterThan(this.context.reactor.now + LAST_WORDS_MS);
  }

  /** Gives the last change that the application wrote. */
  #unregister(): number {
    if (this.#lastDataSn === undefined) {
      this.#lastDataSn = this.outflow.writer.log.lastSn;
      this.steps.unregisterAll();
      this.outflow.hurry();
    }
    return this.#lastDataSn;
  }

  #giveUp(): void {
    const { outflow } = this;
    this.countUndelivered(this.steps.acknowledged() + 1);
    this.#undelivered += outflow.failWaiting(writerDeleted());
    this.#unregister();
    outflow.sendNow();
    this.#finish();
  }

  #finish(): void {
    this.#isDone = true;
    this.#timer.cancel();
    this.steps.withdraw();
    this.context.lingering.delete(this);
    this.#resolve(this.#undelivered);
  }
}

export function writerDeleted(): DdsError {
  return new DdsError(RETCODE_ALREADY_DELETED, "The writer was deleted while this write waited for room.");
}
