import { onTestFinished } from "vitest";
import { systemNetwork } from "../../src/transport/system-network.js";

/** One participant's transports on the loopback, with a listener that records. They close when the test ends. */
export async function openTransports(options) {
  const prefix = systemNetwork.newGuidPrefix();
  const received = [];
  const linksUp = [];
  const problems = new Map();
  const listener = {
    onMessage: (message, source) => received.push({ bytes: Buffer.concat(message), pieces: message.length, source }),
    onLinkUp: (peer) => linksUp.push(peer),
    onLocatorsChanged() {},
    onProblem: (id, explanation) => problems.set(id, explanation),
    onExit() {},
  };
  const defaults = {
    guidPrefix: prefix,
    interfaces: ["loopback"],
    multicast: true,
    multicastData: true,
    peers: [],
    transport: "zmq",
  };
  const { transports, spdp, close } = await systemNetwork.open({ ...defaults, ...options }, listener);
  onTestFinished(close);
  const [udp, zmq] = transports;
  return {
    prefix,
    udp,
    zmq,
    spdp,
    close,
    received,
    linksUp,
    problems,
    texts: () => received.map(({ bytes }) => `${bytes}`),
  };
}
