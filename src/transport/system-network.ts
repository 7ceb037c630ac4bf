import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { hasFreeDescriptors, outOfDescriptors } from "../base/descriptors.js";
import { DdsError, RETCODE_BAD_PARAMETER } from "../base/errors.js";
import type { LocatorKind } from "../base/locator.js";
import type { Network } from "../base/network.js";
import { VENDOR_PREFIX } from "../base/vendor-id.js";
import { scanInterfaces } from "./interfaces.js";
import { LAST_DOMAIN_ID } from "./ports.js";
import { ShmTransport } from "./shm/shm-transport.js";
import { systemClock } from "./system-clock.js";
import type { SystemTransportClass } from "./system-transport.js";
import { TransportManager } from "./transport-manager.js";
import { UdpTransport } from "./udp/udp-transport.js";
import { ZmqTransport } from "./zmq/zmq-transport.js";

/** For each value of `network.transport`, the transports that a participant has besides UDP. The last is preferred. */
const TRANSPORTS: Readonly<Record<LocatorKind, readonly SystemTransportClass[]>> = {
  udp: [],
  zmq: [ZmqTransport],
  shm: [ZmqTransport, ShmTransport],
};

/** The machine's own sockets and clock. */
export const systemNetwork: Network = {
  hostName: hostname(),

  newGuidPrefix: () => VENDOR_PREFIX + randomBytes(10).toString("hex"),

  clockFor: () => systemClock,

  async open(options, listener) {
    const { domainId } = options;
    if (!Number.isInteger(domainId) || domainId < 0 || domainId > LAST_DOMAIN_ID) {
      throw new DdsError(RETCODE_BAD_PARAMETER, `Domain ${domainId} has no ports. Use 0 to ${LAST_DOMAIN_ID}.`);
    }
    const classes = TRANSPORTS[options.transport] ?? [];
    checkDescriptors(classes);
    const present = scanInterfaces();
    return new TransportManager(options, present, classes).open(present, listener);
  },
};

function checkDescriptors(classes: readonly SystemTransportClass[]): void {
  const needed = classes.reduce((sum, { DESCRIPTORS }) => sum + DESCRIPTORS, UdpTransport.DESCRIPTORS);
  if (!hasFreeDescriptors(needed)) throw outOfDescriptors();
}
