import { BoundedMap } from "../dcps/extension.js";
import type { IncomingRequest } from "./incoming-request.js";
import type { Peer } from "./peers.js";

const LOST_REQUESTERS_REMEMBERED = 4096;

/** The requests that a replier has seen, and has neither answered nor had cancelled. */
export class OpenRequests<Request, Reply> {
  size = 0;
  readonly #byRequester = new Map<Peer, Map<unknown, IncomingRequest<Request, Reply>>>();
  readonly #lastSeenSn = new WeakMap<Peer, number>();
  /** The same for requesters that have gone, by id. */
  readonly #lastSeenSnOfLost = new BoundedMap<string, number>(LOST_REQUESTERS_REMEMBERED);

  get all(): IncomingRequest<Request, Reply>[] {
    return [...this.#byRequester.values()].flatMap((requests) => [...requests.values()]);
  }

  /** Stops at the first for which it does not hold. */
  every(holds: (request: IncomingRequest<Request, Reply>) => boolean): boolean {
    for (const requests of this.#byRequester.values()) {
      for (const request of requests.values()) if (!holds(request)) return false;
    }
    return true;
  }

  add(request: IncomingRequest<Request, Reply>): void {
    const { requester } = request;
    const requests = this.#byRequester.get(requester) ?? new Map();
    this.#byRequester.set(requester, requests.set(keyOf(request), request));
    this.#lastSeenSn.set(requester, request.sn);
    this.size++;
  }

  remove(request: IncomingRequest<Request, Reply>): void {
    if (this.#byRequester.get(request.requester)?.delete(keyOf(request))) this.size--;
  }

  find(requester: Peer, sn: number): IncomingRequest<Request, Reply> | undefined {
    return this.#byRequester.get(requester)?.get(sn);
  }

  /** The number of the last request that it has seen from that requester, open or not. */
  lastSeenSnOf(requester: Peer): number {
    return this.#lastSeenSn.get(requester) ?? 0;
  }

  /** Removes the requests of one that has gone, and returns them. */
  removeRequester(requester: Peer): IncomingRequest<Request, Reply>[] {
    const requests = [...(this.#byRequester.get(requester)?.values() ?? [])];
    this.#byRequester.delete(requester);
    this.size -= requests.length;
    const lastSeenSn = this.lastSeenSnOf(requester);
    if (lastSeenSn > 0) this.#lastSeenSnOfLost.set(requester.id, lastSeenSn);
    return requests;
  }

  /** If the requester was here before and went: the last request that was seen then. It is given once. */
  takeLastSeenBeforeLoss(requester: Peer): number | undefined {
    const sn = this.#lastSeenSnOfLost.get(requester.id);
    if (sn === undefined) return undefined;
    this.#lastSeenSnOfLost.delete(requester.id);
    this.#lastSeenSn.set(requester, Math.max(sn, this.lastSeenSnOf(requester)));
    return sn;
  }
}

/** A peer that sends notices has one writer, whose numbers name its requests. Another peer may have several. */
function keyOf(request: Pick<IncomingRequest<unknown, never>, "requester" | "sn">): unknown {
  return request.requester.takesNotices ? request.sn : request;
}
