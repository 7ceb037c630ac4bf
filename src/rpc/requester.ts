import {
  checkArgument,
  checkHeaders,
  checkName,
  checkOptions,
  durationArgument,
  formatDuration,
  onAbort,
  runsInRealTime,
  type Schedule,
  Waiters,
} from "../dcps/extension.js";
import {
  DdsError,
  type DomainParticipant,
  RETCODE_ALREADY_DELETED,
  RETCODE_ERROR,
  RETCODE_OUT_OF_RESOURCES,
  RETCODE_TIMEOUT,
  type SampleHeaders,
  type SampleInfo,
  seconds,
} from "../index.js";
import type { RequestOptions, WaitOptions } from "./api.js";
import { type Call, WaitingCalls } from "./call.js";
import { Channel } from "./channel.js";
import { RemoteError } from "./errors.js";
import { type RequesterMapping, relatedRequestOf } from "./mapping.js";
import { NOTICE_HEADER, noticeKindOf, noticeMessageOf } from "./notices.js";
import type { Peer } from "./peers.js";
import { ReplierPool } from "./replier-pool.js";

const DEFAULT_MAX_OUTSTANDING = 1024;
const MAX_WAITING = 250_000;
const DEFAULT_MAX_WAIT = seconds(10);
const WAIT_OPTIONS = ["instance", "max_wait", "signal"];
const REQUEST_OPTIONS = [...WAIT_OPTIONS, "headers"];
const MAY_HAVE_RUN = "It may or may not have handled the request.";

/**
 * Sends each request to one replier, and settles its promise.
 *
 * A call is waiting until a replier has room for it, then sent, then settled. It goes back to waiting only if its replier
 * says that it has not seen it and never will. So no request is handled twice.
 */
export class ServiceRequester<Request, Reply> {
  readonly channel: Channel;
  readonly #repliers: ReplierPool;
  readonly #waiting = new WaitingCalls();
  readonly #timeouts: Schedule<Call>;
  readonly #waiters = new Waiters();
  #unsettledCount = 0;
  #endHold: (() => void) | undefined;
  #isClosed = false;

  constructor(
    participant: DomainParticipant,
    private readonly mapping: RequesterMapping<Request, Reply>,
    maxOutstanding = DEFAULT_MAX_OUTSTANDING,
  ) {
    const { name, requests: outgoing, replies: incoming, hasPassiveReaders } = mapping;
    this.channel = new Channel(
      participant,
      { name, outgoing, incoming, hasPassiveReaders },
      {
        hasRoom: () => true,
        onSample: (sample, info, replier) => this.#onSample(sample, info, replier),
        onPeerGone: (replier) => this.#onReplierGone(replier),
        onChange: () => this.#onChange(),
        onDeleted: () => this.close(),
      },
    );
    const capacityOf = (replier: Peer) => Math.min(maxOutstanding, mapping.capacityOf?.(replier) ?? Infinity);
    this.#repliers = new ReplierPool(this.channel, { capacityOf, expectsOne: mapping.expectsOneReplier }, () =>
      this.#onChange(),
    );
    this.#timeouts = this.channel.services.createSchedule((call) => {
      if (call.replier) this.#repliers.onTimeout(call.replier, call);
      this.#giveUp(call, this.#timeoutOf(call));
    });
  }

  get instances(): string[] {
    return this.#repliers.instanceNames;
  }

  get hasReplier(): boolean {
    return this.#repliers.has(undefined);
  }

  request(request: Request, options: RequestOptions = {}): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const { instance, max_wait: maxWait = DEFAULT_MAX_WAIT, signal, headers } = this.#check(options, REQUEST_OPTIONS);
      const waitMs = durationArgument(maxWait, "max_wait");
      if (headers !== undefined) checkRequestHeaders(headers);
      const payload = this.mapping.serialize(request);
      const replier = this.#waiting.has(instance) ? undefined : this.#findReplier(instance);
      if (!replier) this.#checkMayWait();
      const ownHeaders = headers && { ...headers };
      const span = this.channel.services.instrumentation?.startSend("request", this.mapping.name, ownHeaders);
      const call: Call = {
        payload,
        headers: span?.headers ?? ownHeaders,
        span,
        instance,
        maxWait,
        resolve,
        reject,
        timeout: undefined,
        stopListening: undefined,
        replier: undefined,
        sn: 0,
        isSettled: false,
      };
      this.#begin(call, waitMs, signal);
      if (replier) this.#send(call, replier, request);
      else this.#waiting.add(call);
    });
  }

  async waitForReplier(options: WaitOptions = {}): Promise<void> {
    const { instance, max_wait: maxWait = DEFAULT_MAX_WAIT, signal } = this.#check(options, WAIT_OPTIONS);
    const until = () => this.#repliers.has(instance);
    const explain = () => this.#explainAbsence(instance);
    await this.#waiters.wait(this.channel.services.clock, { until, maxWait, signal, explain });
  }

  /** The repliers cancel its requests when they see it go. */
  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    const error = this.#closedError();
    for (const call of [...this.#waiting.drain(), ...this.#repliers.calls]) this.#fail(call, error);
    this.#waiters.failAll(error);
    this.#timeouts.close();
    this.#repliers.close();
    this.channel.close();
  }

  #check<Options extends WaitOptions>(options: Options, known: readonly string[]): Options {
    const { instance, signal } = checkOptions(options, known);
    if (instance !== undefined) checkName(instance, "instance");
    checkArgument(signal === undefined || signal instanceof AbortSignal, "signal", signal, "an AbortSignal");
    signal?.throwIfAborted();
    if (this.#isClosed) throw this.#closedError();
    return options;
  }

  #checkMayWait(): void {
    if (this.#waiting.size < MAX_WAITING) return;
    const cause = `${MAX_WAITING} requests to ${this.#label} wait to be sent, which is all that a requester holds`;
    throw new DdsError(RETCODE_OUT_OF_RESOURCES, `${cause}. Await some before making more.`);
  }

  #begin(call: Call, waitMs: number, signal: AbortSignal | undefined): void {
    const { services } = this.channel;
    if (waitMs < Infinity) call.timeout = this.#timeouts.add(call, services.clock.now() + waitMs);
    if (signal) call.stopListening = onAbort(signal, () => this.#giveUp(call, signal.reason));
    if (this.#unsettledCount++ === 0 && !runsInRealTime(services)) this.#endHold = services.clock.hold();
  }

  #findReplier(instance: string | undefined): Peer | undefined {
    return this.channel.isFull ? undefined : this.#repliers.choose(instance);
  }

  readonly #send = (call: Call, replier: Peer, original?: Request): void => {
    const { channel } = this;
    try {
      call.sn = channel.nextSn;
      const { payload, sn, headers } = call;
      channel.send(replier, this.mapping.toSample({ payload, original, sn }, replier, channel.guids), headers);
    } catch (error) {
      this.#fail(call, error);
      return;
    }
    call.replier = replier;
    this.#repliers.add(replier, call);
  };

  readonly #sendWaiting = (): void => {
    this.#waiting.release(({ instance }) => this.#findReplier(instance), this.#send);
  };

  #onSample(sample: unknown, info: SampleInfo, replier: Peer): void {
    const { guids } = this.channel;
    const notice = noticeKindOf(info.headers);
    const sn = notice ? relatedRequestOf(info, guids) : this.mapping.requestOf(sample, info, replier, guids);
    if (sn === undefined) return;
    this.#repliers.onHeard(replier);
    const call = this.#repliers.callOf(replier, sn);
    if (notice === "closing") this.#onClosing(replier, sn);
    else if (notice === "lost") this.#onLost(replier, sn);
    else if (call && notice === "error") this.#fail(call, new RemoteError(noticeMessageOf(info.headers)));
    else if (call && !notice) this.#onReply(call, sample, replier, info);
  }

  #onReply(call: Call, sample: unknown, replier: Peer, info: SampleInfo): void {
    this.#end(call);
    try {
      call.resolve(this.mapping.toReply(sample, replier, info) as never);
      call.span?.end();
    } catch (error) {
      call.span?.fail(error);
      call.reject(error);
    }
  }

  #onClosing(replier: Peer, lastSeenSn: number): void {
    this.#repliers.onClosing(replier);
    for (const call of this.#repliers.callsOf(replier)) {
      if (call.sn <= lastSeenSn) continue;
      this.#repliers.remove(replier, call);
      call.replier = undefined;
      this.#waiting.add(call);
    }
    this.#sendWaiting();
  }

  #onLost(replier: Peer, lastSeenSn: number): void {
    const error = new DdsError(
      RETCODE_ERROR,
      `The replier of ${this.#label} lost touch with this requester. ${MAY_HAVE_RUN}`,
    );
    for (const call of this.#repliers.callsOf(replier)) if (call.sn <= lastSeenSn) this.#fail(call, error);
  }

  #onReplierGone(replier: Peer): void {
    const message = `The replier of ${this.#label} has left, or its lease has ended, before it replied. ${MAY_HAVE_RUN}`;
    for (const call of this.#repliers.callsOf(replier)) this.#fail(call, new DdsError(RETCODE_ERROR, message));
    this.#repliers.onGone(replier);
  }

  #onChange(): void {
    this.#repliers.update();
    this.#sendWaiting();
    this.#waiters.check();
  }

  /** Fails a call that is waiting or sent, at its time limit or its signal. */
  #giveUp(call: Call, reason: unknown): void {
    const { replier, sn } = call;
    this.#fail(call, reason);
    if (!replier) {
      this.#waiting.onSettled();
      return;
    }
    this.channel.notify(replier, "cancel", { writer_guid: this.channel.guids.writer, sequence_number: sn });
  }

  #fail(call: Call, error: unknown): void {
    this.#end(call);
    call.span?.fail(error);
    call.reject(error);
  }

  #end(call: Call): void {
    call.isSettled = true;
    this.#timeouts.remove(call.timeout);
    call.stopListening?.();
    if (call.replier) this.#repliers.remove(call.replier, call);
    if (call.replier && this.#waiting.size > 0) this.channel.services.soon(this.#sendWaiting);
    if (--this.#unsettledCount === 0) this.#endHold?.();
  }

  #timeoutOf({ replier, instance, maxWait }: Call): DdsError {
    const awaited = replier
      ? `the reply of ${this.#label}. A replier was found, and was sent the request. Raise max_wait if it is slow.`
      : this.#repliers.has(instance)
        ? `room at a replier of ${this.#label}. One was found, but has earlier requests to answer. The request was not sent.`
        : this.#explainAbsence(instance);
    return new DdsError(RETCODE_TIMEOUT, `Waited ${formatDuration(maxWait)} for ${awaited}`);
  }

  #explainAbsence(instance: string | undefined): string {
    if (!this.hasReplier) return `${this.#label}. No replier was found. ${this.channel.explainNoMatch()}`;
    const others = this.instances.map((name) => JSON.stringify(name)).join(", ");
    const known = others ? `The instances in sight are ${others}.` : "Those in sight have no instance name.";
    return `${this.#label}. No replier was found with the instance name ${JSON.stringify(instance)}. ${known}`;
  }

  #closedError(): DdsError {
    return new DdsError(RETCODE_ALREADY_DELETED, `The requester of ${this.#label} has been closed.`);
  }

  get #label(): string {
    return JSON.stringify(this.mapping.name);
  }
}

function checkRequestHeaders(headers: SampleHeaders): void {
  checkHeaders(headers);
  checkArgument(!(NOTICE_HEADER in headers), "The name of a header", NOTICE_HEADER, "another, as that one is reserved");
}
