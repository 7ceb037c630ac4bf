import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { DdsError, RETCODE_BAD_PARAMETER } from "../base/errors.js";
import type { Network } from "../base/network.js";
import { checkInterfacesExist, scanInterfaces, selectInterfaces } from "./interfaces.js";
import { resolvePeer } from "./peers.js";
import { LAST_DOMAIN_ID } from "./ports.js";
import { Routes } from "./routes.js";
import { systemClock } from "./system-clock.js";
import { SystemTransport } from "./system-transport.js";
import { loadZmq } from "./zmq-library.js";

/** The machine's own sockets and clock. */
export const systemNetwork: Network = {
  clock: systemClock,
  hostName: hostname(),

  // RTPS 2.5 §9.3.1.5: a prefix starts with the vendor id, and ours is "unknown".
  newGuidPrefix: () => `0000${randomBytes(10).toString("hex")}`,

  async open(options, listener) {
    const { domainId, interfaces } = options;
    if (!Number.isInteger(domainId) || domainId < 0 || domainId > LAST_DOMAIN_ID) {
      throw new DdsError(RETCODE_BAD_PARAMETER, `Domain ${domainId} has no ports. Use 0 to ${LAST_DOMAIN_ID}.`);
    }
    const present = scanInterfaces();
    checkInterfacesExist(present, interfaces);
    const routes = new Routes(present, selectInterfaces(present, interfaces));
    const peers = await Promise.all(options.peers.map((entry) => resolvePeer(entry, routes, interfaces)));
    const transport = new SystemTransport(options, peers, options.zmq ? await loadZmq() : undefined);
    await transport.start(present, listener);
    return transport;
  },
};
