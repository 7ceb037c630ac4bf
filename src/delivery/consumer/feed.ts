import { inTime } from "../../base/in-time.js";
import { Timer } from "../../base/timers.js";
import { type DataWriter, seconds } from "../../index.js";
import { Endpoints, HANDSHAKE_MS, hasLostMatch, RECEIPTS } from "../endpoints.js";
import type { Delivery } from "../generated/delivery.js";
import { type Host, ignoreDeleted } from "../host.js";
import type { Credit } from "./credit.js";

const LAST_RECEIPT_TIME = seconds(5);

/** The consumer's end of a session with one producer. It reports the fate of each message, a turn's worth at a time. */
export class Feed {
  isOpen = false;
  readonly #endpoints: Endpoints;
  readonly #writer: DataWriter<Delivery.Receipt, unknown>;
  readonly #handshake: Timer;
  #handled: number[] = [];
  #returned: number[] = [];
  #failed: Delivery.Failure[] = [];

  constructor(
    private readonly host: Host,
    readonly session: string,
    readonly producer: string,
    private readonly credit: Credit,
    private readonly listener: { onOpen(): void; onLost(feed: Feed): void },
  ) {
    this.#handshake = new Timer(host.reactor, () => listener.onLost(this));
    this.#handshake.set(host.reactor.clock.now() + HANDSHAKE_MS);
    this.#endpoints = new Endpoints(host.participant);
    this.#writer = this.#endpoints.writer(RECEIPTS, session, {
      on_publication_matched: (_, status) => (hasLostMatch(status) ? listener.onLost(this) : this.#open()),
    });
  }

  handled(tag: number): void {
    this.#handled.push(tag);
    this.host.reactor.soon(this.#sendReceipt);
  }

  failed(tag: number, reason: string): void {
    this.#failed.push({ tag, reason });
    this.host.reactor.soon(this.#sendReceipt);
  }

  giveBack(messages: readonly Delivery.Message[]): void {
    for (const { tag } of messages) this.#returned.push(tag);
    this.host.reactor.soon(this.#sendReceipt);
  }

  /** Resolves once the producer has every receipt, or seems to be gone. */
  async settle(): Promise<void> {
    this.#sendReceipt();
    await inTime(this.#writer.wait_for_acknowledgments(LAST_RECEIPT_TIME)).catch(ignoreDeleted);
  }

  close(): void {
    this.isOpen = false;
    this.#handshake.cancel();
    this.#endpoints.delete();
  }

  #open(): void {
    this.isOpen = true;
    this.#handshake.cancel();
    this.#sendReceipt();
    this.listener.onOpen();
  }

  readonly #sendReceipt = () => {
    if (!this.isOpen) return;
    const [handled, returned, failed] = [this.#handled, this.#returned, this.#failed];
    [this.#handled, this.#returned, this.#failed] = [[], [], []];
    this.#writer.write({ credit: this.credit.value, handled, returned, failed }).catch(ignoreDeleted);
  };
}
