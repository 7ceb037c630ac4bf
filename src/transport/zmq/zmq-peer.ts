import { isLoopback } from "../../base/ip-address.js";
import type { Locator } from "../../base/locator.js";
import type { ConnectedPeer, GuidPrefix, Link } from "../../base/network.js";
import { Attempts, type Connect } from "./attempts.js";
import { Origin } from "./control-messages.js";
import type { RemoteEnd } from "./handshake.js";
import type { ZmqConnection } from "./zmq-connection.js";
import { ZMQ_TRAITS } from "./zmq-traits.js";

/** Two connections that open within this time of each other may have been made at once. */
const CONCURRENT_MS = 2000;
export const SILENCE_CHECK_MS = 500;
/** A peer announces itself on a TCP-only connection at least every 2 s. */
const MAX_SILENT_CHECKS = 6;

export interface PeerOwner {
  readonly ownPrefix: GuidPrefix;
  readonly connect: Connect;
  /** Messages now take another connection. What was sent before may be lost. */
  onConnected(peer: ZmqPeer): void;
  /** The peer has neither a link nor a connection any more. */
  onUnused(peer: ZmqPeer): void;
}

/**
 * Keeps one connection to another participant, for as long as a link to it is open. Either side may make it. If both
 * do, both choose the same one: that with the higher origin, or else the one that the lower prefix made.
 */
export class ZmqPeer implements ConnectedPeer {
  locator: Locator | undefined;
  publicKey: string | undefined;
  /** The one in use. */
  connection: ZmqConnection | undefined;
  hasLink = false;
  /** The other one. We close ours if it loses, but keep the peer's: it may have made that because ours is dead. */
  #spare: ZmqConnection | undefined;
  #origin: Origin = Origin.ANNOUNCEMENT;
  readonly #attempts: Attempts;
  readonly #isLower: boolean;

  constructor(
    readonly prefix: GuidPrefix,
    /** Stands for its locator while that is unknown. Nothing is ever sent there. */
    private readonly nominalLocator: Locator,
    private readonly owner: PeerOwner,
  ) {
    this.#attempts = new Attempts(owner.connect);
    this.#isLower = owner.ownPrefix < prefix;
  }

  get isTcpOnly(): boolean {
    return this.#origin !== Origin.ANNOUNCEMENT || this.publicKey !== undefined;
  }

  get address(): string {
    return (this.locator ?? this.nominalLocator).address;
  }

  get isSilent(): boolean {
    return (this.connection?.silentChecks ?? 0) >= MAX_SILENT_CHECKS;
  }

  /**
   * Call every `SILENCE_CHECK_MS`. After a cut, TCP waits about as long again before it retransmits, and a connection whose
   * NAT has forgotten it never recovers. Either would outlast the lease, so we try to replace a connection that is silent.
   */
  checkSilence(): void {
    const { connection } = this;
    if (this.isTcpOnly && connection?.isOutgoing && ++connection.silentChecks === MAX_SILENT_CHECKS) {
      this.#attempts.cancel();
      this.#connect();
    }
  }

  /** `locator` is where the peer listens, if an announcement has told. */
  openLink(locator: Locator | undefined): Link {
    this.hasLink = true;
    this.locator = locator ?? this.locator;
    if (!this.connection) this.#connectSoon(this.#isLower);
    const reachedAt = this.locator ?? this.nominalLocator;
    return {
      locator: reachedAt,
      traits: { ...ZMQ_TRAITS, isLocalConnection: isLoopback(reachedAt.address) },
      peer: this,
      send: (message) => this.connection?.send(message),
      close: () => this.close(),
    };
  }

  /** Call for each handshake that has reached the peer, even if its connection is then dropped. */
  learn({ locator, publicKey }: RemoteEnd): void {
    this.locator = locator ?? this.locator;
    this.publicKey = publicKey;
  }

  add(connection: ZmqConnection): void {
    const others = [this.connection, this.#spare];
    // A side connects again only once it has given up its earlier connection.
    others.find((other) => other?.isOutgoing === connection.isOutgoing)?.close();
    const rival = others.find((other) => other?.isOutgoing === !connection.isOutgoing);
    // A peer that connects long after we did has lost our connection, as when one of us has changed its address.
    const isRivalKept = rival && connection.openedAt - rival.openedAt < CONCURRENT_MS && this.#beats(rival, connection);
    const [winner, loser] = isRivalKept ? [rival, connection] : [connection, rival];
    if (loser?.isOutgoing) loser.close();
    this.#spare = loser?.isOutgoing ? undefined : loser;
    if (connection.origin > this.#origin) this.#origin = connection.origin;
    this.#attempts.cancel();
    this.connection = winner;
    // The peer may have been sending on the loser, so this is reported even if the winner was in use before.
    this.owner.onConnected(this);
  }

  onLost(connection: ZmqConnection): void {
    if (connection === this.#spare) this.#spare = undefined;
    if (connection !== this.connection) return;
    [this.connection, this.#spare] = [this.#spare, undefined];
    this.#attempts.cancel();
    if (this.connection) this.owner.onConnected(this);
    else if (!this.hasLink) this.close();
    else if (connection.isOutgoing) this.#attempts.afterBackoff(this.#connect);
    else this.#connectSoon(false);
  }

  close(): void {
    this.#attempts.cancel();
    for (const connection of [this.connection, this.#spare]) connection?.close();
    this.connection = this.#spare = undefined;
    this.owner.onUnused(this);
  }

  #beats(one: ZmqConnection, other: ZmqConnection): boolean {
    return one.origin === other.origin ? one.isOutgoing === this.#isLower : one.origin > other.origin;
  }

  #connectSoon(isOurTurn: boolean): void {
    if (isOurTurn) this.#connect();
    else this.#attempts.afterDeference(this.#connect);
  }

  /** A peer whose locator is unknown is behind NAT, and only it can connect. */
  readonly #connect = () => {
    const { locator, prefix, publicKey } = this;
    if (!locator || (this.connection && !this.isSilent)) return;
    this.#attempts.start({ locator, origin: this.#origin, prefix, publicKey }, ({ kind }) => {
      if (kind !== "met") this.#attempts.afterBackoff(this.#connect);
    });
  };
}
