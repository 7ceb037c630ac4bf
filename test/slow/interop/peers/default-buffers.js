// Preloaded to leave every socket with the system's default buffers, as on a machine that grants no more.
import { Socket } from "node:dgram";

Socket.prototype.setRecvBufferSize = () => {};
Socket.prototype.setSendBufferSize = () => {};
