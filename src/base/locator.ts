/** The name of a transport. Each transport declares its own, so the set is open. */
export type LocatorKind = string;

/** UDP, the one transport that every RTPS implementation has. */
export const UDP: LocatorKind = "udp";
/** ZeroMQ over TCP, between participants of this library. */
export const ZMQ: LocatorKind = "zmq";
/** Shared memory, between participants of this library on one host. */
export const SHM: LocatorKind = "shm";

export const LAST_PORT = 65535;

/** Where a participant or an endpoint receives messages: the `Locator_t` of RTPS. */
export interface Locator {
  readonly kind: LocatorKind;
  /** For the IP transports, an IP address as ip-address.ts writes it. */
  readonly address: string;
  readonly port: number;
}

export function udpLocator(address: string, port: number): Locator {
  return { kind: UDP, address, port };
}

export function isPort(port: number): boolean {
  return Number.isInteger(port) && port > 0 && port <= LAST_PORT;
}

/** As `address:port`, with an IPv6 address in brackets. */
export function formatLocator({ address, port }: Locator): string {
  return address.includes(":") ? `[${address}]:${port}` : `${address}:${port}`;
}
