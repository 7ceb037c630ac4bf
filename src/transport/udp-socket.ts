import { createSocket, type RemoteInfo, type Socket, type SocketOptions } from "node:dgram";
import type { Address, Message } from "../base/network.js";

/** The system grants what it may of this without a word. */
const BUFFER_BYTES = 4 * 1024 * 1024;
/** What may wait in the process when the system's buffer is full. Further datagrams are lost, as on a busy wire. */
const MAX_QUEUED_BYTES = 4 * 1024 * 1024;
/** Past this, one copy is cheaper than gathering the pieces, and the system refuses more than 1,024. */
const MAX_GATHERED_PIECES = 8;

export type DatagramHandler = (datagram: Buffer, from: RemoteInfo) => void;

/** Every host here is numeric. The default lookup would put off each send to a later tick. */
const lookup: SocketOptions["lookup"] = (host, _options, callback) => callback(null, host, 4);

/** Binds a socket. With `shared`, other processes may bind the same address, which suits multicast alone. */
export function bindUdp({ host, port }: Address, onDatagram: DatagramHandler, shared = false): Promise<Socket> {
  const socket = createSocket({ type: "udp4", reuseAddr: shared, lookup }, onDatagram);
  return new Promise((resolve, reject) => {
    const onBindError = (error: Error) => socket.close(() => reject(error));
    socket.once("error", onBindError);
    socket.once("listening", () => {
      // From here on an error means one lost datagram, which the protocol repairs.
      socket.off("error", onBindError).on("error", () => {});
      socket.setRecvBufferSize(BUFFER_BYTES);
      socket.setSendBufferSize(BUFFER_BYTES);
      resolve(socket);
    });
    // Without `exclusive`, the workers of a cluster would share one socket.
    socket.bind({ address: host, port, exclusive: true });
  });
}

/** Binds the first of `ports` that is free, and failing that any port. */
export async function bindFreeUdp(
  host: string,
  ports: readonly number[],
  onDatagram: DatagramHandler,
): Promise<Socket> {
  for (const port of ports) {
    try {
      return await bindUdp({ host, port }, onDatagram);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
  return bindUdp({ host, port: 0 }, onDatagram);
}

/** Listens to a group on the interface that has the address `own`. One socket may join only 20 times, so each has its own. */
export async function joinGroup(group: Address, own: string, onDatagram: DatagramHandler): Promise<Socket> {
  // Binding the group keeps out other traffic to its port. Windows does that with the interface's address.
  const host = process.platform === "win32" ? own : group.host;
  const socket = await bindUdp({ host, port: group.port }, onDatagram, true);
  try {
    socket.addMembership(group.host, own);
    return socket;
  } catch (error) {
    socket.close();
    throw error;
  }
}

export function sendUdp(socket: Socket, message: Message, { host, port }: Address): void {
  if (socket.getSendQueueSize() > MAX_QUEUED_BYTES) return;
  socket.send(message.length > MAX_GATHERED_PIECES ? Buffer.concat(message) : message, port, host);
}
