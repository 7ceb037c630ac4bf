import { inspect } from "node:util";
import type { Timer } from "../dcps/extension.js";
import type { Channel } from "./channel.js";
import type { IncomingRequest } from "./incoming-request.js";
import { replyReaderOf } from "./mapping.js";

/** How long a reply waits for its requester's reader to be discovered. After that it goes to whoever listens. */
const READER_WAIT_MS = 10_000;

export type Outcome<Reply> = { readonly reply: Reply } | { readonly error: unknown };

/** Sends the outcome of each handler. It holds one while the writer is full, or has yet to match the requester's reader. */
export class ReplySender<Request, Reply> {
  readonly #held = new Map<IncomingRequest<Request, Reply>, { outcome: Outcome<Reply>; until: number }>();
  readonly #timer: Timer;

  constructor(
    private readonly channel: Channel,
    private readonly serviceName: string,
    private readonly onSent: (request: IncomingRequest<Request, Reply>) => void,
  ) {
    this.#timer = channel.services.createTimer(() => this.sendHeld());
  }

  send(request: IncomingRequest<Request, Reply>, outcome: Outcome<Reply>): void {
    if (!this.channel.isFull && hasReplyReader(request)) {
      this.#write(request, outcome);
      return;
    }
    const until = this.channel.services.clock.now() + READER_WAIT_MS;
    this.#held.set(request, { outcome, until });
    this.#timer.setNoLaterThan(until);
  }

  sendHeld(): void {
    const now = this.channel.services.clock.now();
    for (const [request, { outcome, until }] of this.#held) {
      if (this.channel.isFull) return;
      if (until > now && !hasReplyReader(request)) this.#timer.setNoLaterThan(until);
      else if (this.#held.delete(request)) this.#write(request, outcome);
    }
  }

  /** Returns whether it held the request's outcome. */
  drop(request: IncomingRequest<Request, Reply>): boolean {
    return this.#held.delete(request);
  }

  close(): void {
    this.#timer.cancel();
  }

  #sendError({ requester, info }: IncomingRequest<Request, Reply>, error: unknown): void {
    const message = messageOf(error);
    this.channel.notify(requester, "error", info.sample_identity, message);
    if (requester.takesNotices) return;
    this.channel.services.warn(
      `A request to ${JSON.stringify(this.serviceName)} has failed. Its requester cannot be sent an error, so it gets no reply.`,
      message,
    );
  }

  #write(request: IncomingRequest<Request, Reply>, outcome: Outcome<Reply>): void {
    try {
      if ("error" in outcome) this.#sendError(request, outcome.error);
      else this.channel.send(request.requester, request.toSample(outcome.reply));
    } catch (error) {
      this.#sendError(request, new Error(`The handler's reply could not be sent. ${messageOf(error)}`));
    }
    this.onSent(request);
  }
}

/** A participant may have several requesters that are no pairs. Unless the request names its reader, each must have one. */
function hasReplyReader({
  requester: { readers, writers },
  info,
}: Pick<IncomingRequest<unknown, never>, "requester" | "info">): boolean {
  const named = replyReaderOf(info);
  return named ? readers.some(({ guid }) => guid === named) : readers.length >= Math.max(writers.length, 1);
}

function messageOf(error: unknown): string {
  const { message = error } = Object(error);
  return typeof message === "string" ? message : inspect(message);
}
