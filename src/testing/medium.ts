import { byteLength, type GuidPrefix, type Message } from "../base/network.js";
import { timeAfter } from "../base/timers.js";
import type { VirtualClock } from "./virtual-clock.js";

/** One message on its way from one participant to another. */
export interface SimulatedMessage {
  /** The sender, as `id_of` gives it. */
  readonly from: string;
  /** The receiver. A multicast is one message for each. */
  readonly to: string;
  readonly link: "zmq" | "udp";
  readonly multicast: boolean;
  /** The virtual time of sending, in milliseconds. */
  readonly time: number;
  /** The whole RTPS message. */
  readonly bytes: Buffer;
}

/** Times are in milliseconds, and `bandwidth` is in bytes per second. */
export interface Conditions {
  latency: number;
  jitter: number;
  bandwidth: number;
  loss: number;
  duplication: number;
  bottleneck: { readonly bandwidth: number; readonly queue: number } | undefined;
}

/** Tells whether a split of the network blocks messages in this direction. */
export type Split = (from: GuidPrefix, to: GuidPrefix) => boolean;

/** What happens to a message between its sender and its receiver. */
export class Medium {
  readonly observers = new Set<(message: SimulatedMessage) => void>();
  readonly dropRules = new Set<(message: SimulatedMessage) => unknown>();
  readonly dropped: SimulatedMessage[] = [];
  readonly crashed = new Set<GuidPrefix>();
  splits: Split[] = [];
  /** For each path between two participants, and each bottleneck, when it will have sent all that it was given. */
  readonly #busyUntil = new Map<string, number>();

  constructor(
    readonly clock: VirtualClock,
    readonly conditions: Conditions,
    private readonly random: () => number,
  ) {}

  /** Whether what `from` has sent can arrive. A crash does not recall what the participant sent before it. */
  reaches(from: GuidPrefix, to: GuidPrefix): boolean {
    return !this.crashed.has(to) && !this.splits.some((blocks) => blocks(from, to));
  }

  /** Calls `deliver` with a copy when the message arrives. Gives false if it is lost from the start. */
  carry(
    from: GuidPrefix,
    to: GuidPrefix,
    link: "zmq" | "udp",
    message: Message,
    deliver: (copy: Message) => void,
    multicast = false,
  ) {
    if (this.crashed.has(from) || !this.#passesInspection({ from, to, link, multicast }, message)) return false;
    if (!this.reaches(from, to)) return false;
    const { latency, jitter, loss, duplication } = this.conditions;
    const sentAt = this.#transmit(from, to, link, byteLength(message));
    if (sentAt === undefined || this.random() < loss) return false;
    // TCP neither reorders nor repeats.
    const copies = link === "udp" && this.random() < duplication ? 2 : 1;
    for (let copy = 0; copy < copies; copy++) {
      const bytes = link === "udp" ? [Buffer.concat(message)] : message.map((piece) => Buffer.from(piece));
      const arrive = () => this.reaches(from, to) && deliver(bytes);
      this.clock.setAlarm(timeAfter(sentAt, latency + (link === "udp" ? this.random() * jitter : 0)), arrive);
    }
    return true;
  }

  /** Shows the message to the observers and the drop rules. */
  #passesInspection(path: Omit<SimulatedMessage, "time" | "bytes">, pieces: Message): boolean {
    if (this.observers.size === 0 && this.dropRules.size === 0) return true;
    const message = { ...path, time: this.clock.now(), bytes: Buffer.concat(pieces) };
    const isDropped = this.clock.runAsEvent(() => {
      for (const observe of this.observers) observe(message);
      return [...this.dropRules].some((drops) => drops(message));
    });
    if (isDropped) this.dropped.push(message);
    return !isDropped;
  }

  /** When the message's last byte leaves, after all that was sent before it. Undefined if it is dropped. */
  #transmit(from: GuidPrefix, to: GuidPrefix, link: "zmq" | "udp", bytes: number): number | undefined {
    const { bandwidth, bottleneck } = this.conditions;
    const sentAt = this.#enqueue(from + to, bandwidth, bytes, this.clock.now());
    if (!bottleneck) return sentAt;
    const queuedBytes = (((this.#busyUntil.get(to) ?? 0) - sentAt) * bottleneck.bandwidth) / 1000;
    // TCP would send again what the queue drops.
    if (link === "udp" && queuedBytes > bottleneck.queue) return undefined;
    return this.#enqueue(to, bottleneck.bandwidth, bytes, sentAt);
  }

  #enqueue(queue: string, bandwidth: number, bytes: number, at: number): number {
    if (bandwidth === Infinity) return at;
    const end = Math.max(at, this.#busyUntil.get(queue) ?? 0) + (1000 * bytes) / bandwidth;
    this.#busyUntil.set(queue, end);
    return end;
  }
}
