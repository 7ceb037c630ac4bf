import type { Locator } from "../base/locator.js";
import type { Link, LinkTraits, Message, Transport } from "../base/network.js";
import type { RtpsParticipant } from "./participant.js";

const LOCATOR: Locator = { kind: "local", address: "", port: 0 };

const TRAITS: LinkTraits = {
  maxMessageBytes: 260 * 1024,
  maxChangesPerMessage: 2048,
  maxBytesInFlight: 1024 * 1024,
  messageOverheadBytes: 0,
  countsMessagesOnWire: false,
  isLosslessWhileConnected: false,
  isInProcess: true,
  isInMemory: true,
};

/** Deliveries count towards the reactor's time slice, or a listener that writes could starve the event loop. */
const WORK_PER_DELIVERY = 8;

/**
 * Carries a participant's messages to itself, with no socket. Its own writers and readers thus run the same protocol as
 * remote ones. The locator is never announced.
 */
export class LoopbackTransport implements Transport {
  readonly kind = LOCATOR.kind;
  #queued: Message[] = [];

  constructor(private readonly rtps: RtpsParticipant) {}

  listening(): readonly Locator[] {
    return [LOCATOR];
  }

  open(): Link {
    return { locator: LOCATOR, traits: TRAITS, send: (message) => this.#send(message), close() {} };
  }

  async close(): Promise<void> {
    this.#queued = [];
  }

  #send(message: Message): void {
    if (this.#queued.push(message) > 1) return;
    const { reactor } = this.rtps;
    const pause = reactor.pace(WORK_PER_DELIVERY);
    if (pause) pause.then(this.#deliver);
    else reactor.clock.defer(this.#deliver);
  }

  readonly #deliver = () => {
    const messages = this.#queued;
    this.#queued = [];
    for (const message of messages) this.rtps.receive(message, undefined);
  };
}
