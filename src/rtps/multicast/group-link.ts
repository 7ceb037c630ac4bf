import { byteLength, type Message, type MulticastGroups } from "../../base/network.js";
import type { Reactor } from "../../base/reactor.js";
import { MESSAGE_HEADER_BYTES } from "../messages/constants.js";
import type { Guid } from "../messages/guid.js";

/**
 * Sends messages to a writer's group. Every member receives every datagram, so the messages of one turn share as few as
 * possible. Each message starts with an INFO_DST, and so keeps its destination.
 */
export class GroupLink {
  #pieces: Buffer[] = [];
  #length = 0;

  constructor(
    private readonly groups: MulticastGroups,
    private readonly writer: Guid,
    private readonly maxMessageBytes: number,
    private readonly reactor: Reactor,
  ) {}

  send(message: Message): void {
    const length = byteLength(message);
    if (this.#length + length - MESSAGE_HEADER_BYTES > this.maxMessageBytes) this.#flush();
    const skipped = this.#length === 0 ? 0 : MESSAGE_HEADER_BYTES;
    this.#pieces.push(...message.map((piece, index) => (index === 0 ? piece.subarray(skipped) : piece)));
    this.#length += length - skipped;
    this.reactor.sendSoon(this.#flush);
  }

  readonly #flush = () => {
    if (this.#length > 0) this.groups.send(this.writer, this.#pieces);
    this.#pieces = [];
    this.#length = 0;
  };
}
