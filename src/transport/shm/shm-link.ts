import type { Locator } from "../../base/locator.js";
import type { ConnectedPeer, Link, LinkTraits, Message, SharedMemory } from "../../base/network.js";
import { nextTick } from "../../base/real-timers.js";
import type { OutgoingConnection, OutgoingListener } from "./outgoing-connection.js";
import { SHM_TRAITS } from "./shm-traits.js";

/** A link whose shared memory has broken this often stays on ZeroMQ. */
const MAX_BREAKS = 3;

export interface LinkOwner {
  readonly memory: SharedMemory;
  connect(listener: Omit<OutgoingListener, "onEnded">): OutgoingConnection;
  openFallback(): Link | undefined;
  /** Messages pass from now on. What was sent before may be lost. */
  onLinkUp(): void;
}

/**
 * A link to a peer that has chosen shared memory too. Only an attempt shows whether the two can share any. If they cannot,
 * this passes everything to the link of the next transport. Each of the two decides for its own direction.
 */
export class ShmLink implements Link {
  #connection: OutgoingConnection | undefined;
  #fallback: Link | undefined;
  #traits = SHM_TRAITS;
  #isAccepted = false;
  #breaks = 0;
  #isClosed = false;

  constructor(
    private readonly shmLocator: Locator,
    private readonly owner: LinkOwner,
  ) {
    this.#connect();
  }

  get locator(): Locator {
    return this.#fallback?.locator ?? this.shmLocator;
  }

  get traits(): LinkTraits {
    return this.#traits;
  }

  get peer(): ConnectedPeer | undefined {
    return this.#fallback?.peer;
  }

  get memory(): SharedMemory | undefined {
    return this.#isAccepted ? this.owner.memory : undefined;
  }

  send(message: Message): void {
    (this.#fallback ?? this.#connection)?.send(message);
  }

  close(): void {
    this.#isClosed = true;
    this.#connection?.close();
    this.#fallback?.close();
  }

  #connect(): void {
    this.#connection = this.owner.connect({
      onAccepted: () => {
        this.#isAccepted = true;
        this.owner.onLinkUp();
      },
      // A link may break within `send`, where its traits must not change.
      onBroken: () => nextTick(() => this.#onBroken()),
    });
  }

  #onBroken(): void {
    if (this.#isClosed) return;
    const wasAccepted = this.#isAccepted;
    this.#isAccepted = false;
    if (wasAccepted && ++this.#breaks < MAX_BREAKS) {
      this.#connect();
      return;
    }
    this.#fallback = this.owner.openFallback();
    // The size of a sample's fragments depends on that trait, and must not change once any is sent.
    if (this.#fallback) this.#traits = { ...this.#fallback.traits, isInMemory: this.#breaks > 0 };
    this.owner.onLinkUp();
  }
}
