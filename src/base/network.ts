// All that the protocol needs from the outside world. `transport/` implements it with sockets, `testing/` with a
// simulation.
import type { Clock } from "./clock.js";
import type { Locator, LocatorKind } from "./locator.js";

/** The 12 bytes that identify a participant, as 24 lower-case hexadecimal digits. */
export type GuidPrefix = string;

/**
 * One RTPS message, in pieces so that batches need no copy. The first piece starts with the RTPS header, and each piece
 * holds whole submessages. The sender must not change the bytes until the peer has acknowledged them.
 */
export type Message = readonly Buffer[];

export function byteLength(message: Message): number {
  return message.reduce((sum, piece) => sum + piece.length, 0);
}

/** What the protocol needs to know about a link. It acts on these, and never on the kind of the link's locator. */
export interface LinkTraits {
  /** The size limit of one message, header included. */
  readonly maxMessageBytes: number;
  /** The limit on changes in one message. A receiver's timers and other sockets wait while it handles a message. */
  readonly maxChangesPerMessage: number;
  /** How much may be unacknowledged without overflowing the buffers between here and the peer. */
  readonly maxBytesInFlight: number;
  /** What a message costs those buffers beyond its length. This bounds the number of small messages in flight. */
  readonly messageOverheadBytes: number;
  /** Whether the bound on messages also counts those on the wire, so that a long path does not raise it. */
  readonly countsMessagesOnWire: boolean;
  /** Whether messages are lost only while the link connects. The transport reports each new connection. */
  readonly isLosslessWhileConnected: boolean;
  /** Whether the receiver is handed the sender's own buffers. It may then keep them after it has acknowledged them. */
  readonly isInProcess: boolean;
  /** Whether messages stay in the machine's memory. There is then no path to measure, and no packet to lose or wait for. */
  readonly isInMemory: boolean;
  /** Whether it is a connection on the loopback interface, where a long round trip usually shows only a busy machine. */
  readonly isLocalConnection?: boolean;
}

/** Memory whose bytes a link can pass on without copying them. */
export interface SharedMemory {
  /** A buffer of at least that size, which is all of its ArrayBuffer. Undefined if there is no room. */
  allocate(size: number): Buffer | undefined;
  /** The caller is done with the buffer. Peers may still be reading it. One that is not freed is freed when it is collected. */
  free(bytes: Buffer): void;
}

/** The multicast groups on one network interface. Each writer has its own, which is named by the writer's GUID. */
export interface MulticastGroups {
  send(writer: string, message: Message): void;
  /** The group's messages go to the `TransportListener` from soon after this call, until its result is called. */
  join(writer: string): () => void;
}

/** Sends messages to one peer. A link may lose messages, but it never blocks or throws. */
export interface Link {
  readonly locator: Locator;
  readonly traits: LinkTraits;
  /** Only a transport with connections gives this. */
  readonly peer?: ConnectedPeer | undefined;
  /** A link that has this keeps no reference to what it is sent, so it does not delay the reuse of a buffer. */
  readonly memory?: SharedMemory | undefined;
  /** Given if multicast may reach the peer. The links on one interface have the same object. */
  readonly multicast?: MulticastGroups | undefined;
  send(message: Message): void;
  close(): void;
}

/** What connections have shown of the participant at the other end of a link. It is kept up to date. */
export interface ConnectedPeer {
  /** Whether the link must carry all traffic, because UDP is not known to pass or must not be used. */
  readonly isTcpOnly: boolean;
  /** Where it listens. It is undefined if only its own word tells, as when it has connected from behind NAT. */
  readonly locator: Locator | undefined;
  /** Under CURVE, the key that it has proved to hold. */
  readonly publicKey: string | undefined;
}

/** One way of carrying a participant's RTPS messages, such as UDP or ZeroMQ. */
export interface Transport {
  readonly kind: LocatorKind;
  /**
   * The version of its framing, if that is our own. Two participants use the transport only if their versions are
   * equal.
   */
  readonly version?: number;
  /** Whether it listens on the same port as UDP, at each of its locators. */
  readonly sharesUdpPort?: boolean;
  readonly connector?: Connector;
  /** The locators at which it receives. Given a peer's IP address, only those that this peer should be told of. */
  listening(towards?: string): readonly Locator[];
  /**
   * Opens a link to a peer that listens at `locator`, or gives undefined if this transport cannot reach it. One that finds
   * that out only later can use `openFallback`, which opens the link of the next transport.
   */
  open(peer: LinkPeer, locator: Locator, openFallback?: () => Link | undefined): Link | undefined;
  /** Gives what was sent a short time to leave, and releases everything. */
  close(): Promise<void>;
}

/** What a transport is told of the participant at the other end of a link. */
export interface LinkPeer {
  readonly prefix: GuidPrefix;
  /** Whether its UDP socket is known to have asked for the same receive buffer as ours. */
  readonly hasLargeReceiveBuffer?: boolean;
}

/** Lets participants discover each other through a connection, with no UDP. That connection is then TCP-only. */
export interface Connector {
  /** Connects to the `tcp://` peers, and announces the participant on each TCP-only connection that has no link yet. */
  announce(messageFor: (address: string) => Buffer): void;
  /** Makes one attempt to connect. Gives false if that is needless, not allowed, or under way already. */
  contact(contact: Contact): boolean;
  isConnectedTo(peer: GuidPrefix): boolean;
  /** Whether a first attempt to reach a `tcp://` peer is under way, or a peer has yet to announce itself on its connection. */
  readonly isConnecting: boolean;
  /** Gives undefined unless there is a TCP-only connection to the peer. */
  openTcpOnly(peer: GuidPrefix): Link | undefined;
}

/** A participant that is not yet discovered, and where it is said to listen. */
export interface Contact {
  readonly prefix: GuidPrefix;
  readonly locator: Locator;
  /** Required under CURVE. */
  readonly publicKey: string | undefined;
  /** Whether an initial peer says so. Otherwise it is a cleartext announcement, which anyone can forge. */
  readonly isIntroduced: boolean;
}

/** Decides which of a peer's locators a participant sends to. */
export interface LocatorSelector {
  /**
   * Gives undefined if none is both reachable and trusted. `source` is the IP address that the announcement came from.
   * With `listsSource`, the peer is known to list the address that it sends from, so its neighbours' are not trusted.
   */
  select(locators: readonly Locator[], source: string | undefined, listsSource?: boolean): Locator | undefined;
}

/**
 * How SPDP announcements reach participants that are not yet known: by multicast, and by unicast to the initial peers.
 */
export interface SpdpChannel {
  /** The domain's discovery group, unless multicast is off. */
  readonly metatrafficGroups: readonly Locator[];
  /**
   * The groups to which the host at `address` may send user data. There are some only while its multicast reaches us.
   */
  userDataGroupsFor(address: string): readonly Locator[];
  /**
   * Sends to the group and to the initial peers. `messageFor` gives the announcement that suits a receiver's address.
   */
  announce(messageFor: (address: string) => Buffer): void;
  /** Whether `announce` is known to reach those participants at `address` that have joined the group. */
  reachesByMulticast(address: string): boolean;
}

/** One participant's access to the network. */
export interface TransportSet {
  /** In rising order of preference. UDP comes first, since every peer has it. */
  readonly transports: readonly [udp: Transport, ...others: Transport[]];
  readonly selector: LocatorSelector;
  readonly spdp: SpdpChannel;
  /** Whether an entry of `network.peers` means this locator at present. */
  isInitialPeer(locator: Locator): boolean;
  /** Whether it announces to any by UDP. A simulation leaves this out, so that no time passes while it creates a participant. */
  hasUdpInitialPeers?(): boolean;
  /** Closes every transport. The listener is not called again. */
  close(): Promise<void>;
}

export function connectorOf({ transports }: TransportSet): Connector | undefined {
  return transports.find(({ connector }) => connector)?.connector;
}

/** No callback runs inside a call to a transport, or before `Network.open` has resolved. */
export interface TransportListener {
  /**
   * The listener may keep the bytes, unless they are `BorrowedMemory`. `source` is the IP address of a datagram's sender, and undefined otherwise.
   * `sourcePort` is given for a datagram on a real socket. `peer` is the participant at the other end of a connection.
   */
  onMessage(message: Message, source: string | undefined, sourcePort?: number, peer?: GuidPrefix): void;
  /** A link to the peer has connected, perhaps not for the first time. What was sent on it before may be lost. */
  onLinkUp(peer: GuidPrefix): void;
  /** A network interface or an initial peer's address has come or gone, so the participant should announce itself. */
  onLocatorsChanged(): void;
  /**
   * Something keeps participants apart. `explanation` gives the cause and the remedy, and is undefined once the problem
   * with this `id` is over. Report it at once: the warning waits a few seconds for it to pass, unless it `isPermanent`.
   */
  onProblem(id: string, explanation: string | undefined, isPermanent?: boolean): void;
  /** The process or thread is exiting. The exit is delayed until what is sent during this call has left. */
  onExit(): void;
}

export interface TransportOptions {
  readonly domainId: number;
  readonly guidPrefix: GuidPrefix;
  /** `"loopback"`, `"all"`, or the names or addresses of interfaces. */
  readonly interfaces: readonly string[];
  readonly multicast: boolean;
  /** Whether user data may be sent and received by multicast. It is false unless `multicast` is true, and under CURVE. */
  readonly multicastData: boolean;
  /** The initial peers, each as `host`, `host:port` or `tcp://host:port`. */
  readonly peers: readonly string[];
  /** The one port for ZeroMQ and for unicast UDP. If undefined, each transport finds a free one. */
  readonly port?: number | undefined;
  /** The `host` or `host:port` at which others reach the participant, where that is not its own. */
  readonly advertise?: string | undefined;
  /** The value of `network.transport`, which names the transport that the participant prefers. */
  readonly transport: LocatorKind;
  /** Turns on CURVE for ZeroMQ. */
  readonly curve?: CurveKeys;
}

/** Each key is 64 lower-case hexadecimal digits. */
export interface CurveKeys {
  readonly publicKey: string;
  /** A function, so that logging an object which refers to these keys does not print it. */
  readonly secretKey: () => string;
  /** The X25519 secret, which only we and the holder of `publicKey` can compute. */
  readonly sharedSecret: (publicKey: string) => Buffer;
  /** With the public key, it gives the participant's GUID prefix. */
  readonly salt: string;
  readonly derivePrefix: (publicKey: string, salt: string) => GuidPrefix;
  /** The public keys that may connect to us. */
  readonly allowed: ReadonlySet<string>;
}

/** The real network or a simulated one. */
export interface Network {
  readonly hostName: string;
  newGuidPrefix(): GuidPrefix;
  /** All participants share one time, but a simulation can pause the timers of each. */
  clockFor(participant: GuidPrefix): Clock;
  /** Rejects with a `DdsError` that names the setting at fault. */
  open(options: TransportOptions, listener: TransportListener): Promise<TransportSet>;
}
