import type { GuidPrefix, Link } from "../../base/network.js";
import type { Reactor } from "../../base/reactor.js";
import { Timer } from "../../base/timers.js";
import { directedHeader, type MessageBuilder, type Route } from "../messages/message-builder.js";
import { BlockedTime } from "./blocked-time.js";
import { DelayBasedWindow } from "./delay-based-window.js";
import { LinkPacing } from "./link-pacing.js";
import { RoundRobin } from "./round-robin.js";
import { type Checkpoint, MAX_WINDOW_BYTES, SendWindow, SMALLEST_MESSAGE_BYTES } from "./send-window.js";

/** The priority of discovery and liveliness, above any `transport_priority`. */
export const PROTOCOL_PRIORITY = Infinity;
const LOSSLESS_HEARTBEAT_PAUSE_MS = 1000;
/** On a long link, there is room in flight for this many bytes for each millisecond of the round trip: 2 Gbit/s. */
const BYTES_PER_MS = 256 * 1024;
const MIN_ACKNACK_TIMEOUT_MS = 10;
/** The timeout backs off to twice the shortest round trip, but within these bounds. */
const MAX_ACKNACK_TIMEOUT_MS = { shortLink: 500, longLink: 4000 };
/** It fits the smallest datagram of IPv6, with a HEARTBEAT. */
const RATE_PROBE_BYTES = 1024;
const MAX_RATE_PROBES = 6;
/** What is presumed to fit a link is sent in no more turns, or messages on a lossless link, than this. */
const TURNS_IN_PRESUMED = 32;
/**
 * On a local connection, discovery may exceed the window by this much, in messages of a quarter of it. Many processes that
 * start at once shrink each other's windows, and the many small messages then keep them busy. It is bounded because the
 * connection may be one end of a tunnel.
 */
const LOCAL_DISCOVERY_BYTES = 64 * 1024;
/** Far more than a few send windows, and less than a durable writer's whole history. */
const MAX_BYTES_AT_EXIT = 64 * 1024 * 1024;

/** Has submessages to send that flow control never delays: HEARTBEAT, ACKNACK and NACK_FRAG. */
export interface ControlSender {
  /** Given if its submessages reach the peer by another way than the link's own. */
  readonly route?: Route | undefined;
  writeControl(out: MessageBuilder): void;
}

/** Has changes to send. This is a `ReaderProxy`, as its `FlowController` sees it. */
export interface DataSender extends ControlSender {
  readonly priority: number;
  readonly isBestEffort: boolean;
  hasBacklogOf(bytes: number): boolean;
  /** Writes until about `budget` is spent. Returns whether it has more to send. */
  writeData(out: MessageBuilder, budget: number): boolean;
  /** Writes a HEARTBEAT, if data was sent since the last one. With `isEarly`, the link still has room for more data. */
  coverWithHeartbeat(out: MessageBuilder, isEarly: boolean): void;
  /** Sends a HEARTBEAT because the window is full, unless a timeout is about to send one anyway. */
  probeWindow(): void;
}

/** What bounds the senders of one priority, in one turn of the reactor. */
interface Limits {
  readonly window: SendWindow | undefined;
  readonly isOutranked: boolean;
  /** The limit on `FlowController.inFlight`, and how much of it one sender's turn may use. */
  readonly cap: number;
  readonly quantum: number;
  /** The same for `SendWindow.inFlight`. */
  readonly windowCap: number;
  readonly windowQuantum: number;
  /** The best-effort data that may be in flight whatever the window. */
  readonly presumedBytes: number;
}

function enqueue(senders: RoundRobin<DataSender>, sender: DataSender): void {
  senders.add(sender, senders.size > 0 && sender.hasBacklogOf(SMALLEST_MESSAGE_BYTES));
}

/**
 * Decides what is sent on one link, and when. It holds no messages. Proxies offer themselves as senders, and write
 * their submessages when their turn comes, at the end of the reactor's turn. A backlog therefore stays in the writers'
 * histories, where data of a higher TRANSPORT_PRIORITY can overtake it, and not in socket buffers.
 *
 * Control senders go first, and never wait. Data senders follow by priority, and take turns within one priority, until
 * one of these limits is reached:
 * - `maxBytesInFlight`, on every link, keeps the buffers on the way from overflowing.
 * - `DelayBasedWindow` replaces that limit for writers that share the link with one of higher priority.
 * - `SendWindow`, between `dcps` participants, is the congestion control. It also keeps the queue on a slow link short,
 *   so that leases do not expire.
 * - `LinkPacing` spreads the window over the round trip of a long link.
 *
 * Best-effort data heeds the same limits while ACKNACKs show a queue. But it does not wait for the window to grow, nor
 * for an ACKNACK that is late: `BestEffortRate` then says how fast it goes.
 *
 * Invariants:
 * - Each reader's `InFlightTracker` adds to `inFlight` what it sends, and releases it on an ACKNACK or a timeout.
 * - When a limit stops the data, a HEARTBEAT covers all that was sent, so an ACKNACK or a timeout will restart it.
 * - A lower priority is served only when every higher one has sent all that it has, or waits for ACKNACKs that
 *   best-effort data does without.
 * - User data cannot use up the room of discovery and liveliness, which may exceed each limit by a quarter.
 */
export class FlowController {
  /** The cost of the data that has been sent, and has neither drawn an ACKNACK nor timed out. */
  inFlight = 0;
  /** A smoothed round trip, in milliseconds. */
  roundTrip = 0;
  /** Created by the first ACKNACK that echoes a HEARTBEAT's count, which a `dcps` reader sends before it gets data. */
  window: SendWindow | undefined;
  readonly route: Route;
  readonly #controlSenders = new Set<ControlSender>();
  /** Highest priority first. Within one, senders take turns. */
  #levels: { readonly priority: number; readonly senders: RoundRobin<DataSender> }[] = [];
  /** The senders whose latest data no HEARTBEAT has followed. */
  readonly #uncovered = new Set<DataSender>();
  #uncoveredCost = 0;
  #coveredWireBytes = 0;
  /** How many matches on this link have each `transport_priority`. */
  readonly #priorities = new Map<number, number>();
  #highestPriority = -Infinity;
  #isExiting = false;
  readonly #lowPriorityWindow = new DelayBasedWindow();
  readonly #probeTimer: Timer;
  readonly #paceTimer: Timer;
  /** Created with `window`. */
  #pacing: LinkPacing | undefined;
  #rateProbes = { count: 0, lastAt: -Infinity };

  constructor(
    readonly link: Link,
    readonly source: GuidPrefix,
    destination: GuidPrefix,
    private readonly reactor: Reactor,
    private readonly out: MessageBuilder,
  ) {
    this.route = { link, header: directedHeader(source, destination) };
    this.#paceTimer = new Timer(reactor, () => this.#sendIfWaiting());
    this.#probeTimer = new Timer(reactor, () => this.#probeWindow());
  }

  /** Whether messages are lost only while the link connects. Both sides then repeat their last HEARTBEAT or ACKNACK. */
  get isLosslessWhileConnected(): boolean {
    return this.link.traits.isLosslessWhileConnected;
  }

  /** The size below which this link's messages never shrink. */
  get smallestMessageBytes(): number {
    return Math.min(this.link.traits.maxMessageBytes, this.window ? SMALLEST_MESSAGE_BYTES : Infinity);
  }

  /** What may be in flight without overflowing a buffer. On a long link, most of it is not in a buffer at all. */
  get maxBytesInFlight(): number {
    return this.#buffersInFlight() * this.link.traits.maxBytesInFlight;
  }

  /** How long an ACKNACK may take before it, or its HEARTBEAT, is thought to be lost. */
  get ackNackTimeout(): number {
    const expected = Math.max(this.roundTrip, this.#minRoundTrip / 2);
    return Math.min(Math.max(MIN_ACKNACK_TIMEOUT_MS, 3 * expected), this.maxAckNackTimeout);
  }

  get maxAckNackTimeout(): number {
    const { shortLink, longLink } = MAX_ACKNACK_TIMEOUT_MS;
    return Math.min(Math.max(shortLink, 2 * this.#minRoundTrip), longLink);
  }

  /** The shortest round trip of a link that is known to be long. Otherwise 0. */
  get #minRoundTrip(): number {
    return this.window?.roundTrip.isLong ? this.window.roundTrip.min : 0;
  }

  /** Call as each match on this link comes or goes. */
  countPriority(priority: number, change: 1 | -1): void {
    if (priority === PROTOCOL_PRIORITY) return;
    const count = (this.#priorities.get(priority) ?? 0) + change;
    if (count > 0) this.#priorities.set(priority, count);
    else this.#removePriority(priority);
    this.#highestPriority = Math.max(...this.#priorities.keys());
  }

  /** Whether a writer of higher priority uses this link. */
  isOutranked(priority: number): boolean {
    return priority < this.#highestPriority;
  }

  /**
   * How much longer than usual to wait before repeating an initial HEARTBEAT. On a lossless link each side speaks first
   * when it discovers the other, and again when the link comes up. Repeats would only slow a busy peer further.
   */
  get initialHeartbeatPause(): number {
    return this.isLosslessWhileConnected ? LOSSLESS_HEARTBEAT_PAUSE_MS : 0;
  }

  noteRoundTrip(ms: number): void {
    this.roundTrip += (ms - this.roundTrip) / 8;
    this.#lowPriorityWindow.noteRoundTrip(ms, this.maxBytesInFlight);
  }

  /**
   * Call for an ACKNACK that echoes a HEARTBEAT's count. `checkpoint` is undefined if that HEARTBEAT was seen before.
   * `paddingBytes` are those of a rate probe.
   */
  noteEchoedCount(checkpoint: Checkpoint | undefined, paddingBytes: number): void {
    if (this.link.traits.isInMemory) return;
    const { now } = this.reactor;
    this.window ??= new SendWindow(this.link.traits, new BlockedTime(this.reactor, () => this.inFlight > 0));
    this.#pacing ??= new LinkPacing(this.window, this.link.traits);
    const { drained } = this.window;
    if (checkpoint && paddingBytes > 0) this.#pacing.bestEffortRate.noteProbe(paddingBytes, checkpoint.sentAt, now);
    if (checkpoint) this.window.noteAckNack(checkpoint, now);
    if (this.window.drained === drained) return;
    this.#probeTimer.cancel();
    this.#sendIfWaiting();
  }

  get needsRateProbe(): boolean {
    return this.#pacing?.bestEffortRate.needsProbe === true && this.#rateProbes.count < MAX_RATE_PROBES;
  }

  /** How much padding a second HEARTBEAT is to have, after one to a best-effort reader. 0 if none is wanted. */
  takeRateProbe(): number {
    const { now } = this.reactor;
    const { count, lastAt } = this.#rateProbes;
    // Until the first ACKNACK, half of the probes may be spent on a reader that does not know the writer yet.
    const isWanted = this.window ? this.needsRateProbe : count < MAX_RATE_PROBES / 2 && !this.link.traits.isInMemory;
    if (!isWanted || now === lastAt) return 0;
    this.#rateProbes = { count: count + 1, lastAt: now };
    return RATE_PROBE_BYTES;
  }

  /** Has `sender.writeControl` called once, at the end of this turn. */
  offerControl(sender: ControlSender): void {
    this.#controlSenders.add(sender);
    this.reactor.sendSoon(this.#send);
  }

  /** Has `sender.writeData` called when there is room, and again for as long as it has more. */
  offerData(sender: DataSender): void {
    const { priority } = sender;
    let level = this.#levels.find((known) => known.priority === priority);
    if (!level) {
      level = { priority, senders: new RoundRobin() };
      this.#levels.push(level);
      this.#levels.sort((a, b) => b.priority - a.priority);
    }
    if (!level.senders.has(sender)) enqueue(level.senders, sender);
    this.reactor.sendSoon(this.#send);
  }

  /** Call when the process is exiting: what is not sent now never will be. */
  liftLimit(): void {
    this.#isExiting = true;
  }

  withdrawData(sender: DataSender): void {
    for (const { senders } of this.#levels) senders.delete(sender);
    this.#uncovered.delete(sender);
  }

  release(bytes: number): void {
    this.inFlight -= bytes;
    this.#sendIfWaiting();
  }

  #buffersInFlight(): number {
    if (this.#isExiting) return 1;
    const bytes = Math.min(this.#minRoundTrip * BYTES_PER_MS, MAX_WINDOW_BYTES);
    return Math.max(1, Math.ceil(bytes / this.link.traits.maxBytesInFlight));
  }

  #sendIfWaiting(): void {
    if (this.#levels.some(({ senders }) => senders.size > 0)) this.reactor.sendSoon(this.#send);
  }

  #removePriority(priority: number): void {
    this.#priorities.delete(priority);
    this.#levels = this.#levels.filter((level) => level.priority !== priority);
  }

  readonly #send = () => {
    const { out, link } = this;
    const window = this.#isExiting ? undefined : this.window;
    window?.expire(this.reactor.now);
    // Where the limit counts messages on the wire too, a long link gets more bytes in flight but no more messages.
    const overhead =
      link.traits.messageOverheadBytes * (link.traits.countsMessagesOnWire ? this.#buffersInFlight() : 1);
    const presumedBytes = (window && this.#pacing?.bestEffortRate.bytesInFlight(this.reactor.now)) ?? 0;
    const messageBytes = Math.max(window?.messageBytes ?? Infinity, Math.floor(presumedBytes / TURNS_IN_PRESUMED));
    const setLimitsFor = (priority: number) => {
      const bytes = Math.max(messageBytes, this.#allowanceFor(priority) / 4);
      out.setLimits(Math.min(link.traits.maxMessageBytes, bytes), overhead);
    };
    setLimitsFor(PROTOCOL_PRIORITY);
    if (this.#controlSenders.size > 0) {
      for (const sender of this.#controlSenders) sender.writeControl(this.#outFor(sender));
      this.#controlSenders.clear();
    }
    let isBehindOthers = false;
    for (const { priority, senders } of this.#levels) {
      if (senders.size === 0) continue;
      setLimitsFor(priority);
      this.#serve(senders, this.#limitsFor(priority, window, presumedBytes), isBehindOthers);
      isBehindOthers ||= senders.size > 0;
    }
    out.send();
  };

  #outFor({ route = this.route }: ControlSender): MessageBuilder {
    this.out.switchTo(route);
    return this.out;
  }

  #allowanceFor(priority: number): number {
    return priority === PROTOCOL_PRIORITY && this.link.traits.isLocalConnection ? LOCAL_DISCOVERY_BYTES : 0;
  }

  #limitsFor(priority: number, window: SendWindow | undefined, presumedBytes: number): Limits {
    const isOutranked = this.isOutranked(priority);
    const usualLimit = isOutranked ? this.#lowPriorityWindow.bytes : this.maxBytesInFlight;
    const limit = this.#isExiting ? MAX_BYTES_AT_EXIT : usualLimit;
    // One turn may use a quarter of each limit. Built-in endpoints may exceed each limit by one such quantum.
    const quantum = Math.min(limit, this.#isExiting ? Infinity : this.link.traits.maxBytesInFlight) >> 2;
    const windowQuantum = window
      ? Math.max(
          window.quantumBytes,
          presumedBytes / TURNS_IN_PRESUMED,
          this.out.maxBytes,
          this.#allowanceFor(priority),
        )
      : Infinity;
    const isBuiltin = priority === PROTOCOL_PRIORITY;
    const cap = isBuiltin ? limit + quantum : limit;
    const windowCap = window ? window.bytes + (isBuiltin ? windowQuantum : 0) : Infinity;
    return { window, isOutranked, quantum, windowQuantum, cap, windowCap, presumedBytes };
  }

  /**
   * Gives the senders of one priority their turns, until they are done or reach a limit. With `isBehindOthers`, a
   * higher priority is waiting, and only best-effort data may go, by the wider limits that it has.
   */
  #serve(senders: RoundRobin<DataSender>, limits: Limits, isBehindOthers: boolean): void {
    const { window, quantum, cap } = limits;
    while (senders.size > 0) {
      const reliableRoom = isBehindOthers ? 0 : this.#reliableRoom(limits);
      const bestEffortRoom = this.#bestEffortRoom(limits);
      const roomFor = (sender: DataSender) => (sender.isBestEffort ? bestEffortRoom : reliableRoom);
      const sender = reliableRoom > 0 || bestEffortRoom > 0 ? senders.next((next) => roomFor(next) > 0) : undefined;
      if (!sender) {
        this.#waitForRoom(limits);
        return;
      }
      const { cost: costBefore, wireBytes: wireBytesBefore } = this.out;
      const windowQuantum = Math.min(limits.windowQuantum, this.#measuringQuantum(sender, window));
      const hasMore = sender.writeData(this.#outFor(sender), Math.min(roomFor(sender), quantum, windowQuantum));
      const cost = this.out.cost - costBefore;
      const wireBytes = this.out.wireBytes - wireBytesBefore;
      this.#pacing?.charge(sender.isBestEffort, cost, wireBytes);
      senders.endTurn(sender, wireBytes);
      if (hasMore) enqueue(senders, sender);
      this.#uncovered.add(sender);
      this.#uncoveredCost += cost;
      // A HEARTBEAT after each quantum keeps ACKNACKs coming while the rest of the limit is still in use.
      const uncoveredWireBytes = (window?.sent ?? 0) - this.#coveredWireBytes;
      if (this.#uncoveredCost >= quantum || uncoveredWireBytes >= windowQuantum) {
        this.#coverWithHeartbeats(this.inFlight < cap);
      }
    }
  }

  /** A burst of best-effort data starts with HEARTBEATs close together, so that even a short queue shows its rate. */
  #measuringQuantum({ isBestEffort }: DataSender, window: SendWindow | undefined): number {
    const isMeasuring = isBestEffort && window?.roundTrip.isLong && !this.isLosslessWhileConnected;
    return isMeasuring
      ? Math.max(window.inFlight / 3, SMALLEST_MESSAGE_BYTES, this.link.traits.maxMessageBytes)
      : Infinity;
  }

  /** The cost of the reliable data that may be sent now. */
  #reliableRoom({ window, cap, windowCap }: Limits): number {
    const room = Math.max(cap - this.inFlight, 0);
    if (!window || !this.#pacing) return room;
    return window.inFlight >= windowCap ? 0 : Math.min(room, this.#pacing.reliableAllowance(this.reactor.now));
  }

  /** The cost of the best-effort data that may be sent now. */
  #bestEffortRoom({ window, cap, windowCap, presumedBytes }: Limits): number {
    const { maxBytesInFlight, reactor, out } = this;
    // The cost of data is up to twice its length.
    const room = Math.max(Math.max(cap, Math.min(2 * presumedBytes, maxBytesInFlight)) - this.inFlight, 0);
    if (!window || !this.#pacing) return room;
    const isFull = room === 0 || window.inFlight >= Math.max(windowCap, presumedBytes);
    if (isFull) return this.#pacing.allowanceInSilence(reactor.now);
    return Math.min(room, this.#pacing.bestEffortAllowance(maxBytesInFlight, !out.isEmpty, reactor.now));
  }

  /** Makes sure that an ACKNACK or a timer will restart the data. */
  #waitForRoom({ window, isOutranked, cap, windowCap }: Limits): void {
    const { now } = this.reactor;
    const isWindowFull = window !== undefined && window.inFlight >= windowCap;
    if (isWindowFull || this.inFlight >= cap) {
      this.#lowPriorityWindow.wasFull ||= isOutranked && !isWindowFull;
      this.#coverWithHeartbeats(false);
      if (isWindowFull) this.#probeTimer.setNoLaterThan(now + this.ackNackTimeout);
    }
    if (this.#pacing) this.#paceTimer.setNoLaterThan(this.#pacing.nextAllowanceAt(now));
  }

  #coverWithHeartbeats(isEarly: boolean): void {
    for (const sender of this.#uncovered) sender.coverWithHeartbeat(this.#outFor(sender), isEarly);
    this.#uncovered.clear();
    this.#uncoveredCost = 0;
    this.#coveredWireBytes = this.window?.sent ?? 0;
  }

  /** The window may be full of data for a reader that will never reply. Any other reader's ACKNACK frees it. */
  #probeWindow(): void {
    for (const { senders } of this.#levels) for (const sender of senders.all) sender.probeWindow();
  }
}
