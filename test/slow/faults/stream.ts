import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { vi } from "vitest";
import { connect, createHost } from "../../support/namespaces.js";
import { startProgram } from "../../support/programs.js";

const PROGRAM = fileURLToPath(new URL("stream-end.js", import.meta.url));
const STDIO = ["ignore", "pipe", "inherit", "ipc"];

export const until = (condition) => vi.waitUntil(condition, { timeout: 90_000, interval: 100 });

/** A process at one end of the stream, on a host of its own. It is killed when the host closes. */
class End {
  constructor(host, cable, args) {
    Object.assign(this, { host, cable, args });
  }

  async start() {
    this.child = startProgram([PROGRAM, ...this.args], { host: this.host, stdio: STDIO, onFinished() {} }).child;
    await once(this.child, "message");
  }

  /** With `blockMs`, it first keeps its event loop busy for that long. */
  async state(request = {}) {
    this.child.send(request);
    const [state] = await once(this.child, "message");
    return state;
  }

  untilAlone() {
    return until(async () => (await this.state()).matches === 0);
  }
}

/** A writer that streams to a reader. That is on another host, unless they are to share memory. */
export async function startStream(transport, leaseSeconds, onTestFinished, isOnOneHost = false) {
  const hosts = [createHost(onTestFinished), createHost(onTestFinished)];
  const cables = connect(...hosts);
  const [writer, reader] = ["write", "read"].map(
    (role, index) =>
      new End(hosts[isOnOneHost ? 0 : index], cables[index].name, [role, transport, String(leaseSeconds)]),
  );
  const countAt = async (end) => (await end.state()).next[writer.child.pid] ?? 0;
  /** Resolves once `end` has written or taken `count` samples beyond those written so far. */
  const untilMore = async (count, end = reader) => {
    const goal = (await countAt(writer)) + count;
    await until(async () => (await countAt(end)) >= goal);
  };
  await Promise.all([writer.start(), reader.start()]);
  await untilMore(20);
  return { writer, reader, untilMore };
}
