// Hosts for tests: network namespaces with no way out but the cables that a test lays. Linux, as root.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";

let namespacesMade = 0;

const ip = (...args) => execFileSync("ip", args, { encoding: "utf8", stdio: "pipe" });

/** A machine of its own, with only a loopback interface until `connect` or `bridge` gives it more. */
export class Host {
  name = `dcps-${process.pid}-${namespacesMade++}`;
  #children = new Set();
  #interfacesMade = 0;

  constructor() {
    ip("netns", "add", this.name);
    this.ip("link", "set", "lo", "up");
  }

  /** Runs `ip` here: `host.ip("link", "set", "veth0", "down")`. */
  ip(...args) {
    return ip("-n", this.name, ...args);
  }

  /** Runs a command to its end, and gives its output. */
  run(command, args = [], options = {}) {
    const all = ["netns", "exec", this.name, command, ...args];
    return execFileSync("ip", all, { encoding: "utf8", stdio: "pipe", timeout: 60_000, ...options });
  }

  /** Like `child_process.spawn`. The child is the command itself, so signals reach it. */
  spawn(command, args = [], options = {}) {
    const child = spawn("ip", ["netns", "exec", this.name, command, ...args], options);
    this.#children.add(child);
    child.once("exit", () => this.#children.delete(child));
    return child;
  }

  /** Drops arriving packets that match an nftables expression, or all of them, until `heal`. */
  drop(match = "") {
    this.#addRule(`${match} counter drop`);
  }

  /** Drops each arriving packet with a chance from 0 to 1, until `heal`. */
  lose(chance, match = "") {
    this.drop(`${match} numgen random mod 10000 < ${Math.round(chance * 10000)}`);
  }

  /** Answers arriving TCP segments with a reset, until `heal`. */
  resetTcp() {
    this.#addRule("meta l4proto tcp tcp flags & rst == 0 counter reject with tcp reset");
  }

  /** How many packets the present rules have hit. */
  get dropped() {
    const counts = this.run("nft", ["list", "ruleset"]).matchAll(/counter packets (\d+)/g);
    return [...counts].reduce((sum, [, packets]) => sum + Number(packets), 0);
  }

  heal() {
    this.run("nft", ["flush", "ruleset"]);
  }

  /** Kills what was spawned here and removes the namespace, with its cables. */
  async close() {
    const exits = [...this.#children].map((child) => once(child, "exit"));
    for (const child of this.#children) child.kill("SIGKILL");
    await Promise.all(exits);
    ip("netns", "delete", this.name);
  }

  nextInterfaceName() {
    return `veth${this.#interfacesMade++}`;
  }

  #addRule(rule) {
    const input = `table inet faults { chain input { type filter hook input priority 0; ${rule}; }; }`;
    this.run("nft", ["-f", "-"], { input });
  }
}

/** A host that is removed when the running test ends. Concurrent tests pass their context's `onTestFinished`. */
export function createHost(onFinished = onTestFinished) {
  const host = new Host();
  onFinished(() => host.close());
  return host;
}

/**
 * Joins two hosts by a veth pair, as `subnet`.1 and `subnet`.2. Gives each end's `{ name, address }`.
 *
 * `subnet` may also start an IPv6 address, as "fd00:77" and "fe80" do for fd00:77::1 and fe80::1, or be a list, whose
 * first gives `address`. An end has no other address, not even a link-local one.
 */
export function connect(a, b, subnet = "10.77.0") {
  const [near, far] = layCable(a, b);
  const ends = [configure(a, near, subnet, 1), configure(b, far, subnet, 2)];
  awaitCarrier(a, near);
  awaitCarrier(b, far);
  return ends;
}

/**
 * Joins hosts by a bridge, as `subnet`.1, `subnet`.2 and so on. The subnet and the results are as for `connect`. Each
 * result also has the bridge's host, `hub`, and the name of the `port` there.
 */
export function bridge(hosts, subnet = "10.78.0", onFinished = onTestFinished) {
  const hub = createHost(onFinished);
  hub.ip("link", "add", "hub", "up", "type", "bridge", "mcast_snooping", "0");
  return hosts.map((host, index) => {
    const [near, far] = layCable(host, hub);
    hub.ip("link", "set", far, "master", "hub", "up");
    const end = configure(host, near, subnet, index + 1);
    awaitCarrier(host, near);
    return { ...end, hub, port: far };
  });
}

function layCable(a, b) {
  const [near, far] = [a.nextInterfaceName(), b.nextInterfaceName()];
  a.ip("link", "add", near, "type", "veth", "peer", "name", far, "netns", b.name);
  return [near, far];
}

function configure(host, name, subnets, number) {
  const addresses = [subnets].flat().map((subnet) => addAddress(host, name, subnet, number));
  host.ip("link", "set", name, "addrgenmode", "none");
  host.ip("link", "set", name, "up");
  return { name, address: addresses[0] };
}

/** Gives the interface `name` the address with that number on a subnet, as `connect` does. It can be used at once. */
export function addAddress(host, name, subnet, number) {
  const isIPv4 = subnet.includes(".");
  const address = isIPv4 ? `${subnet}.${number}` : `${subnet}::${number}`;
  const words = isIPv4 ? [`${address}/24`, "broadcast", "+"] : [`${address}/64`, "nodad"];
  host.ip("address", "add", ...words, "dev", name);
  return address;
}

/** The kernel may take a second to report the carrier, and until then programs do not see the interface. */
function awaitCarrier(host, name) {
  const deadline = Date.now() + 5000;
  while (!host.ip("link", "show", name).includes("state UP")) {
    if (Date.now() > deadline) throw new Error(`${name} in ${host.name} has no carrier`);
  }
}
