// Transports with no protocol above them. start-bare.ts bundles this program with the sources that it imports.
// It announces itself, sends on both links to every peer that it hears, and prints what happens. It ends with its
// input.
import { once } from "node:events";
import { systemNetwork } from "../../src/transport/system-network.js";

const { name, throws, ...options } = JSON.parse(process.argv[2]);
const guidPrefix = systemNetwork.newGuidPrefix();
const links = new Map();
const encode = (value) => Buffer.from(JSON.stringify({ name, ...value }));
const announcement = (towards) =>
  encode({ prefix: guidPrefix, unicast: udp.listening(towards), zmqPort: zmq.listening()[0].port });

function meet({ name: peer, prefix, unicast, zmqPort }, source) {
  const locator = network.selector.select(unicast, source);
  if (!locator) console.log(`unreachable ${peer}`);
  if (!locator || links.has(prefix)) return;
  const udpLink = udp.open({ prefix }, locator);
  links.set(prefix, [udpLink, zmq.open({ prefix }, { ...locator, kind: zmq.kind, port: zmqPort })]);
  console.log(`met ${peer} at ${locator.address}, datagrams of ${udpLink.traits.maxMessageBytes}`);
  udpLink.send([announcement(locator.address)]);
}

const defaults = {
  domainId: 11,
  interfaces: ["loopback"],
  multicast: true,
  multicastData: true,
  peers: [],
  transport: "zmq",
};
const network = await systemNetwork.open(
  { ...defaults, guidPrefix, ...options },
  {
    onMessage(pieces, source) {
      const message = JSON.parse(Buffer.concat(pieces));
      if (message.prefix) return meet(message, source);
      console.log(`${message.link} from ${message.name}`);
      if (throws) throw new Error(message.link);
    },
    onLinkUp() {},
    onProblem() {},
    onExit() {},
    onLocatorsChanged: () => console.log(`addresses ${udp.listening().map(({ address }) => address)}`),
  },
);
const [udp, zmq] = network.transports;
if (throws) process.on("uncaughtException", (error) => console.log(`uncaught ${error.message}`));

console.log("open");
const timer = setInterval(() => {
  network.spdp.announce(announcement);
  for (const link of [...links.values()].flat()) link.send([encode({ link: link.locator.kind })]);
}, 20);
await once(process.stdin.resume(), "end");
clearInterval(timer);
await network.close();
