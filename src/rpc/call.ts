import { type HeapEntry, type OutgoingSpan, Queue } from "../dcps/extension.js";
import type { Duration_t, SampleHeaders } from "../index.js";
import type { Peer } from "./peers.js";

/** One request, from the call of `request` until its promise settles. */
export interface Call {
  readonly payload: Uint8Array;
  readonly headers: SampleHeaders | undefined;
  readonly span: OutgoingSpan | undefined;
  readonly instance: string | undefined;
  readonly maxWait: Duration_t;
  readonly resolve: (reply: never) => void;
  readonly reject: (error: unknown) => void;
  timeout: HeapEntry<Call> | undefined;
  stopListening: (() => void) | undefined;
  /** Undefined while it waits for a replier. */
  replier: Peer | undefined;
  /** The sequence number of its sample, once it is sent. */
  sn: number;
  isSettled: boolean;
}

/** The calls that wait for a replier, in order, apart for each instance name that they ask for. */
export class WaitingCalls {
  size = 0;
  /** A call that settles stays in its queue until it is passed, or until such calls are most of all. */
  #settledCount = 0;
  readonly #queues = new Map<string | undefined, Queue<Call>>();

  has(instance: string | undefined): boolean {
    return this.size > 0 && this.#queues.has(instance);
  }

  add(call: Call): void {
    const queue = this.#queues.get(call.instance) ?? new Queue();
    this.#queues.set(call.instance, queue);
    queue.push(call);
    this.size++;
  }

  /** Call this when one of them has settled. */
  onSettled(): void {
    this.size--;
    if (++this.#settledCount <= this.size) return;
    for (const call of this.drain()) this.add(call);
  }

  /** Offers each queue's calls in turn to `findReplier`, and passes them to `send` until it finds none. */
  release(findReplier: (call: Call) => Peer | undefined, send: (call: Call, replier: Peer) => void): void {
    for (const [instance, queue] of this.#queues) {
      for (let call = queue.first; call; call = queue.first) {
        const replier = call.isSettled ? undefined : findReplier(call);
        if (!replier && !call.isSettled) break;
        queue.shift();
        if (!replier) this.#settledCount--;
        else {
          this.size--;
          send(call, replier);
        }
      }
      if (queue.size === 0) this.#queues.delete(instance);
    }
  }

  drain(): Call[] {
    const calls = [...this.#queues.values()].flatMap((queue) => queue.drain()).filter((call) => !call.isSettled);
    this.#queues.clear();
    this.size = this.#settledCount = 0;
    return calls;
  }
}
