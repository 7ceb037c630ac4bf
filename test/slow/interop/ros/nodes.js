// The programs of this folder: imitations of a ROS 2 node under each middleware, and our own.
import { connect, createHost } from "../../../support/namespaces.js";
import {
  CYCLONE,
  inCheckout,
  isCyclone,
  OURS,
  Program,
  readSources,
  SOURCES,
  VENDORS,
  VendorProgram,
} from "../peer.js";

const FOLDER = inCheckout("test/slow/interop/ros");

/** No release of ROS 2 that we follow has Cyclone DDS 11. */
export const MIDDLEWARES = VENDORS.filter((vendor) => vendor === CYCLONE || !isCyclone(vendor));

function nodeProgram(vendor) {
  const main = isCyclone(vendor) ? "cyclone-node.cpp" : "fastdds-node.cpp";
  const sources = { ...readSources(FOLDER, main, "node.hpp", "wire.idl"), ...readSources(SOURCES, "report.hpp") };
  return new VendorProgram(vendor, { ...sources, "main.cpp": `#include "${main}"\n` });
}

export async function buildNodes() {
  await Promise.all(MIDDLEWARES.map((vendor) => nodeProgram(vendor).build()));
}

/** A server or a client of any vendor. node.hpp lists the arguments and the events. */
class ServiceNode extends Program {
  constructor(host, vendor, role, convention = "ros") {
    const ours = [process.execPath, `${FOLDER}/dcps-node.js`, role, convention];
    super(host, vendor === OURS ? ours : nodeProgram(vendor).commandLine(role, convention));
  }

  /** Makes a call, and waits for one more reply. */
  async call(a, b) {
    const earlier = this.events("reply").length;
    this.child.stdin.write(`${a} ${b}\n`);
    return (await this.awaitEvents("reply", earlier + 1)).at(-1);
  }
}

/** Our host, then `count` others that each have a cable to it alone. Each is a function that starts a node there. */
export function hostsForNodes({ onTestFinished }, count = 1) {
  const [ours, ...others] = Array.from({ length: count + 1 }, () => createHost(onTestFinished));
  for (const [index, other] of others.entries()) connect(ours, other, `10.77.${index}`);
  return [ours, ...others].map((host) => (vendor, role, convention) => new ServiceNode(host, vendor, role, convention));
}
