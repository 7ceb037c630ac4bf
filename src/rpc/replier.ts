import {
  currentHandlerCall,
  type Drainable,
  ignoreDeleted,
  inTime,
  type LastReplies,
  type Timer,
  Waiters,
} from "../dcps/extension.js";
import {
  DdsError,
  type DomainParticipant,
  DURATION_INFINITE,
  milliseconds,
  RETCODE_ERROR,
  type SampleInfo,
} from "../index.js";
import { Channel } from "./channel.js";
import { HandlerQueue, type RunHandler } from "./handler-queue.js";
import { IncomingRequest } from "./incoming-request.js";
import type { ReplierMapping } from "./mapping.js";
import { type NoticeKind, noticeKindOf } from "./notices.js";
import { OpenRequests } from "./open-requests.js";
import type { Peer } from "./peers.js";
import { type Outcome, ReplySender } from "./reply-sender.js";

const DEFAULT_CONCURRENCY = 4096;
const DEFAULT_CLOSE_WAIT_MS = 30_000;
const ACKNOWLEDGMENT_WAIT_MS = 5000;
/** A handler that closes the participant has this long to return. After that, it is taken to be awaiting the close. */
const CALLER_WAIT_MS = 1000;

export interface ReplierSettings {
  readonly instance?: string | undefined;
  readonly concurrency?: number | undefined;
  /** Whether it goes on serving while its participant closes, until its owner closes it. */
  readonly isClosedByOwner?: boolean | undefined;
}

/**
 * Runs a handler for each request, and sends its reply.
 *
 * It closes in three steps. It deletes its reader, and tells each requester which request was the last that it saw. It
 * finishes the open requests, and fails those that are left when time is up. It waits for its replies to be
 * acknowledged, and deletes its writer.
 */
export class ServiceReplier<Request, Reply> implements Drainable {
  readonly channel: Channel;
  readonly #open = new OpenRequests<Request, Reply>();
  readonly #handlers: HandlerQueue<Request, Reply>;
  readonly #replies: ReplySender<Request, Reply>;
  /** The requests whose handlers have called a `close`, and may be waiting for it. */
  readonly #callers = new Set<IncomingRequest<Request, Reply>>();
  readonly #waiters = new Waiters();
  readonly #closeTimer: Timer;
  #closesAt = Infinity;
  #closing: Promise<void> | undefined;
  /** While its participant closes all else, the handlers that await that are not failed for being late. */
  #keepsCallers = false;
  /** Whether `drain` has ended with such handlers still running. */
  #hasLastReplies = false;

  constructor(
    participant: DomainParticipant,
    private readonly mapping: ReplierMapping<Request, Reply>,
    handler: RunHandler<Request, Reply>,
    { instance, concurrency = DEFAULT_CONCURRENCY, isClosedByOwner }: ReplierSettings = {},
  ) {
    const { name, requests: incoming, replies: outgoing, hasPassiveReaders } = mapping;
    const handlerFor = ({ headers }: SampleInfo) =>
      this.channel.services.instrumentation?.traceHandler({ kind: "request", name, headers }, handler) ?? handler;
    this.#handlers = new HandlerQueue(handlerFor, concurrency, (request, outcome) => this.#onOutcome(request, outcome));
    this.channel = new Channel(
      participant,
      { name, outgoing, incoming, hasPassiveReaders, instanceName: instance },
      {
        hasRoom: () => this.#handlers.hasRoom,
        onSample: (sample, info, requester) => this.#onSample(sample, info, requester),
        onPeerGone: (requester) => this.#onRequesterGone(requester),
        onChange: () => this.#onChange(),
        onDeleted: () => this.#end(),
      },
    );
    this.#replies = new ReplySender(this.channel, name, (request) => this.#release(request));
    this.#closeTimer = this.channel.services.createTimer(() => this.#failOpen(this.#keepsCallers));
    if (!isClosedByOwner) this.channel.services.addLayer(this);
  }

  /** To one of its own handlers, it resolves once the others have ended. That handler's reply is still sent. */
  async close(maxWaitMs: number | undefined): Promise<void> {
    const isCalledByHandler = this.noteCaller();
    const closing = this.#startClosing(maxWaitMs);
    if (isCalledByHandler) return this.#untilOnlyCallersRemain();
    // The participant may be waiting for this call, before it lets the handlers of its last replies go on.
    await this.#until(() => this.#hasLastReplies || this.channel.isClosed);
    if (!this.#hasLastReplies) await closing;
  }

  /** Returns whether the caller is one of its handlers. */
  noteCaller(): boolean {
    const caller = this.#findCaller();
    if (caller) this.#callers.add(caller);
    this.#waiters.check();
    return caller !== undefined;
  }

  async drain(maxWaitMs: number | undefined): Promise<number> {
    this.#keepsCallers = true;
    const closing = this.#startClosing(maxWaitMs);
    await this.#untilOnlyCallersRemain();
    const isFinished = () => this.#open.size === 0;
    const graceMs = Math.min(this.#remainingMs, CALLER_WAIT_MS);
    if (!isFinished()) await this.channel.services.within(graceMs, (signal) => this.#until(isFinished, signal));
    if (isFinished()) await closing;
    else this.#hasLastReplies = true;
    this.#waiters.check();
    return 0;
  }

  readonly lastReplies: LastReplies = {
    isOwedByCaller: () => this.#findCaller() !== undefined,
    neededEntities: () => (this.#hasLastReplies ? this.channel.entities : []),
    send: async () => {
      this.#keepsCallers = false;
      this.#setDeadline(this.channel.services.clock.now() + Math.max(this.#remainingMs, CALLER_WAIT_MS));
      await this.#closing;
    },
    abandon: () => {
      if (this.#hasLastReplies) this.#failOpen();
    },
  };

  get #remainingMs(): number {
    return Math.max(this.#closesAt - this.channel.services.clock.now(), 0);
  }

  #findCaller(): IncomingRequest<Request, Reply> | undefined {
    const call = currentHandlerCall();
    return this.#open.all.find((request) => request === call);
  }

  #onSample(sample: unknown, info: SampleInfo, requester: Peer): void {
    const notice = noticeKindOf(info.headers);
    if (notice === undefined) {
      const read = () => this.mapping.toRequest(sample, info, requester);
      const request = new IncomingRequest(requester, info, read, this.mapping.replyTo(sample, info, requester));
      this.#open.add(request);
      this.#handlers.add(request);
    } else if (notice === "cancel") {
      const request = this.#open.find(requester, info.related_sample_identity?.sequence_number ?? 0);
      if (request) this.#cancel(request, "The requester has cancelled the request, or its time has run out.");
    }
  }

  #onOutcome(request: IncomingRequest<Request, Reply>, outcome: Outcome<Reply>): void {
    if (request.isCancelled) this.#release(request);
    else this.#replies.send(request, outcome);
  }

  #release(request: IncomingRequest<Request, Reply>): void {
    this.#open.remove(request);
    this.#callers.delete(request);
    this.#handlers.release();
    if (this.#handlers.hasQueued) this.channel.services.soon(this.#resume);
    this.#waiters.check();
  }

  readonly #resume = () => {
    this.#handlers.startQueued();
    this.channel.receive();
  };

  #cancel(request: IncomingRequest<Request, Reply>, reason: string): void {
    this.#open.remove(request);
    request.cancel(new DdsError(RETCODE_ERROR, reason));
    if (this.#replies.drop(request)) this.#release(request);
    this.#waiters.check();
  }

  #onRequesterGone(requester: Peer): void {
    for (const request of this.#open.removeRequester(requester)) {
      this.#cancel(request, "The requester has left, or its lease has ended.");
    }
  }

  /** A requester that returns may not have noticed that it was lost, and would go on waiting. */
  #onChange(): void {
    for (const requester of this.channel.peers.all) {
      const sn = requester.readers.length > 0 ? this.#open.takeLastSeenBeforeLoss(requester) : undefined;
      if (sn !== undefined) this.#notify(requester, "lost", sn);
    }
    this.#replies.sendHeld();
  }

  #notify(requester: Peer, kind: NoticeKind, sn: number): void {
    this.channel.notify(requester, kind, { writer_guid: requester.id, sequence_number: sn });
  }

  #startClosing(maxWaitMs = DEFAULT_CLOSE_WAIT_MS): Promise<void> {
    this.#setDeadline(Math.min(this.#closesAt, this.channel.services.clock.now() + maxWaitMs));
    // The caller may be a handler, in the middle of `receive`.
    this.#closing ??= Promise.resolve().then(() => this.#close());
    return this.#closing;
  }

  #setDeadline(at: number): void {
    this.#closesAt = at;
    if (!this.channel.isClosed) this.#closeTimer.set(this.#closesAt);
  }

  async #close(): Promise<void> {
    const { channel } = this;
    try {
      channel.receive();
      channel.stopReading();
      for (const requester of channel.peers.all) this.#notify(requester, "closing", this.#open.lastSeenSnOf(requester));
      await this.#until(() => this.#open.size === 0);
      const maxWait = milliseconds(Math.min(this.#remainingMs, ACKNOWLEDGMENT_WAIT_MS));
      await inTime(channel.writer.wait_for_acknowledgments(maxWait));
    } catch (error) {
      ignoreDeleted(error);
    } finally {
      this.#end();
    }
  }

  #failOpen(keepsCallers = false): void {
    const reason = "The replier has closed before its handler had finished the request.";
    for (const request of this.#open.all) {
      if (keepsCallers && this.#callers.has(request)) continue;
      this.channel.notify(request.requester, "error", request.info.sample_identity, reason);
      this.#cancel(request, reason);
    }
  }

  #end(): void {
    this.#failOpen();
    this.#closeTimer.cancel();
    this.#replies.close();
    this.channel.close();
    this.channel.services.removeLayer(this);
    this.#waiters.check();
  }

  /** Queued requests may be waiting for the callers' places. */
  #untilOnlyCallersRemain(): Promise<void> {
    const isHeldUp = (request: IncomingRequest<Request, Reply>) =>
      this.#callers.has(request) || (!request.isStarted && this.#handlers.isFull && this.#callers.size > 0);
    return this.#until(() => this.#open.every(isHeldUp));
  }

  #until(until: () => boolean, signal?: AbortSignal): Promise<void> {
    const wait = { until, maxWait: DURATION_INFINITE, signal, explain: () => "the handlers." };
    return this.#waiters.wait(this.channel.services.clock, wait);
  }
}
