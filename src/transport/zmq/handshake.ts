// A connection opens with three control messages:
//
//   connecting side              accepting side
//        hello      ---------->
//                   <----------      hello
//        open       ---------->
//
// The connecting side may not know whom it has reached until the second. It sends the third only if it has no such
// connection yet, so the accepting side never uses one that is about to be dropped.
import { withoutZone } from "../../base/ip-address.js";
import type { Locator } from "../../base/locator.js";
import type { GuidPrefix, TransportOptions } from "../../base/network.js";
import { startRunningTimeout } from "../running-timeout.js";
import { type ControlMessage, decodeControl, encodeControl, type Hello, Origin } from "./control-messages.js";
import { helloFrom, isAuthentic, locatorsIn } from "./hello.js";
import type { StreamListener, ZmqStream } from "./zmq-sockets.js";
import { ZMQ_VERSION } from "./zmq-traits.js";

/** The handshakes of TCP and ZMTP and this one take six round trips in all, and a satellite link needs 0.6 s for each. */
const TIMEOUT_MS = 8000;

/** Where to connect, and whom to expect there. */
export interface Target {
  readonly locator: Locator;
  readonly origin: Origin;
  /** Undefined if any participant will do. */
  readonly prefix?: GuidPrefix;
  /** Required under CURVE. */
  readonly publicKey?: string | undefined;
}

/** How an attempt to connect has ended. */
export type Outcome =
  /** The connection is open, or was dropped because another one to that participant is. */
  | { readonly kind: "met"; readonly prefix: GuidPrefix }
  /** Nothing took the TCP connection. */
  | { readonly kind: "unreachable" }
  /** Something took it, and did not complete the handshake. */
  | { readonly kind: "refused" }
  | { readonly kind: "other domain"; readonly domainId: number }
  | { readonly kind: "other version" | "other participant" };

/** What a handshake has established about the participant at the other end. */
export interface RemoteEnd {
  readonly prefix: GuidPrefix;
  readonly publicKey: string | undefined;
  /** Where it listens: the locator to which we connected, or the one of its own from whose address it connected. */
  readonly locator: Locator | undefined;
  /** The first locator that it gave, which may be false or behind NAT. */
  readonly claimedLocator: Locator;
}

/** The participant at this end. */
export interface LocalEnd {
  readonly options: TransportOptions;
  /** Each handshake is in this set until it is over. */
  readonly handshakes: Set<Handshake>;
  listening(): readonly Locator[];
  /** Whether a connection that we have made should be opened. */
  wants(remote: RemoteEnd, origin: Origin): boolean;
  /** Takes over the stream. */
  onOpen(stream: ZmqStream, remote: RemoteEnd, origin: Origin, isOutgoing: boolean): void;
}

export abstract class Handshake implements StreamListener {
  readonly #cancelTimeout = startRunningTimeout(() => this.refuse(), TIMEOUT_MS);

  constructor(
    protected readonly local: LocalEnd,
    readonly stream: ZmqStream,
  ) {
    local.handshakes.add(this);
    stream.listener = this;
  }

  /** Closes the stream and reports nothing, unless the handshake is over. */
  abandon(): void {
    if (!this.local.handshakes.has(this)) return;
    this.finish();
    this.stream.close();
  }

  onMessage(parts: Buffer[]): void {
    const message = decodeControl(parts);
    if (message?.type === "close") this.onEnded();
    else this.onControl(message);
  }

  onEnded(): void {
    this.abandon();
  }

  protected abstract onControl(message: ControlMessage | undefined): void;

  /** A ROUTER cannot end one of its connections, so the other side is told to. */
  protected refuse(): void {
    this.send({ type: "close" });
    this.onEnded();
  }

  protected finish(): void {
    this.#cancelTimeout();
    this.local.handshakes.delete(this);
  }

  protected send(message: ControlMessage): void {
    this.stream.send(encodeControl(message));
  }

  protected sendHello(peerKey: string | undefined): void {
    this.send(helloFrom(this.local.options, this.local.listening(), peerKey));
  }

  /** Gives undefined unless the message is a hello, and authentic if we are under CURVE. */
  protected helloIn(message: ControlMessage | undefined): Hello | undefined {
    const { curve } = this.local.options;
    return message?.type === "hello" && (!curve || isAuthentic(message, curve)) ? message : undefined;
  }

  protected remoteEndOf(hello: Hello, locator: Locator | undefined): RemoteEnd {
    const publicKey = this.local.options.curve && hello.publicKey;
    return { prefix: hello.prefix, publicKey, locator, claimedLocator: locatorsIn(hello)[0] as Locator };
  }
}

export class IncomingHandshake extends Handshake {
  #remote: RemoteEnd | undefined;

  /** The stream came from one of the IP addresses in `sources`. */
  constructor(
    local: LocalEnd,
    stream: ZmqStream,
    private readonly sources: readonly string[],
  ) {
    super(local, stream);
  }

  protected onControl(message: ControlMessage | undefined): void {
    const hello = this.#remote ? undefined : this.helloIn(message);
    if (hello) {
      this.#remote = this.remoteEndOf(hello, this.#sourceLocatorIn(hello));
      this.sendHello(this.#remote.publicKey);
    } else if (this.#remote && message?.type === "open") {
      this.finish();
      this.local.onOpen(this.stream, this.#remote, message.origin, false);
    } else {
      this.refuse();
    }
  }

  /** Any other locator is behind NAT, or is a stranger's attempt to aim our traffic at a third host. */
  #sourceLocatorIn(hello: Hello): Locator | undefined {
    for (const locator of locatorsIn(hello)) {
      const address = this.sources.find((source) => withoutZone(source) === locator.address);
      if (address !== undefined) return { ...locator, address };
    }
    return undefined;
  }
}

export class OutgoingHandshake extends Handshake {
  constructor(
    local: LocalEnd,
    stream: ZmqStream,
    private readonly target: Target,
    private readonly onOutcome: (outcome: Outcome) => void,
  ) {
    super(local, stream);
    this.sendHello(target.publicKey);
  }

  override onEnded(): void {
    this.abandon();
    this.onOutcome({ kind: this.stream.isAccepted ? "refused" : "unreachable" });
  }

  protected onControl(message: ControlMessage | undefined): void {
    const hello = this.helloIn(message);
    if (hello) this.#onHello(hello);
    else this.refuse();
  }

  #onHello(hello: Hello): void {
    const { locator, origin } = this.target;
    const remote = this.remoteEndOf(hello, locator);
    const mismatch = this.#mismatchIn(hello);
    if (!mismatch && this.local.wants(remote, origin)) {
      this.finish();
      this.send({ type: "open", origin });
      this.local.onOpen(this.stream, remote, origin, true);
    } else {
      this.send({ type: "close" });
      this.abandon();
    }
    this.onOutcome(mismatch ?? { kind: "met", prefix: hello.prefix });
  }

  #mismatchIn(hello: Hello): Outcome | undefined {
    const { domainId, curve } = this.local.options;
    const { prefix = hello.prefix, publicKey = hello.publicKey, origin, locator } = this.target;
    if (hello.version !== ZMQ_VERSION) return { kind: "other version" };
    if (hello.domainId !== domainId) return { kind: "other domain", domainId: hello.domainId };
    // Anyone can forge an announcement. A secure peer must confirm its locator, or its link could be led through a relay.
    const isUnconfirmed = curve && origin === Origin.ANNOUNCEMENT && !confirms(hello, locator);
    const isOther = hello.prefix !== prefix || hello.publicKey !== publicKey || isUnconfirmed;
    return isOther ? { kind: "other participant" } : undefined;
  }
}

function confirms(hello: Hello, { address, port }: Locator): boolean {
  return locatorsIn(hello).some((own) => own.address === withoutZone(address) && own.port === port);
}
