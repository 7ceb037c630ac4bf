// A participant that is to send by shared memory connects to its peer's Unix socket, and writes an offer. The peer maps the
// segments and answers with one byte, or else closes the socket. After that, any byte from the sender wakes the peer.
import type { GuidPrefix } from "../../base/network.js";

export interface Offer {
  readonly sender: GuidPrefix;
  readonly pid: number;
  readonly arenaFd: number;
  readonly ringFd: number;
  /** Any user can connect to the socket. Only the sender's can learn this, which is part of the ring's name. */
  readonly token: string;
}

export const MAX_OFFER_BYTES = 128;
export const SIGNAL = Buffer.of(1);
const OFFER = /^([0-9a-f]{24}) (\d{1,9}) (\d{1,9}) (\d{1,9}) ([0-9a-f]{32})\n$/;

/** It is in Linux's abstract namespace, and so leaves no file. Only processes in one network namespace share that. */
export const socketPathOf = (prefix: GuidPrefix) => `\0dcps-${prefix}`;
export const arenaNameOf = (sender: GuidPrefix) => `dcps-arena-${sender}`;
export const ringNameOf = ({ sender, token }: Pick<Offer, "sender" | "token">, receiver: GuidPrefix) =>
  `dcps-ring-${sender}-${receiver}-${token}`;

export function encodeOffer({ sender, pid, arenaFd, ringFd, token }: Offer): string {
  return `${sender} ${pid} ${arenaFd} ${ringFd} ${token}\n`;
}

/** Undefined unless the text is one whole offer. */
export function decodeOffer(text: string): Offer | undefined {
  const [, sender, pid, arenaFd, ringFd, token] = OFFER.exec(text) ?? [];
  if (!sender || !token) return undefined;
  return { sender, pid: Number(pid), arenaFd: Number(arenaFd), ringFd: Number(ringFd), token };
}
