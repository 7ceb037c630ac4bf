// Faults of real networks and processes, between two hosts.
import { describe, expect, test } from "vitest";
import { startStream, until } from "./stream.js";

const [SHORT_LEASE, LONG_LEASE] = [3, 60];

function heal({ writer, reader }) {
  for (const { host } of [writer, reader]) {
    expect(host.dropped).toBeGreaterThan(0);
    host.heal();
  }
}

/** Faults that end within the lease: the match holds, and every sample arrives. */
const PASSING_FAULTS = {
  async "20% loss"(stream) {
    for (const { host } of [stream.writer, stream.reader]) host.lose(0.2);
    await stream.untilMore(300);
    heal(stream);
  },
  async "a short split"(stream) {
    for (const { host } of [stream.writer, stream.reader]) host.drop();
    await stream.untilMore(250, stream.writer);
    heal(stream);
  },
  async "event loops that are blocked for seconds"({ writer, reader }) {
    for (const end of [reader, writer]) await end.state({ blockMs: 3000 });
  },
  async "an interface that is down for a moment"({ writer, untilMore }) {
    writer.host.ip("link", "set", writer.cable, "down");
    await untilMore(150, writer);
    writer.host.ip("link", "set", writer.cable, "up");
  },
};

async function splitOneWay(deaf) {
  deaf.host.drop();
  await deaf.untilAlone();
  deaf.host.heal();
}

async function stopPastLease(stopped, other) {
  stopped.child.kill("SIGSTOP");
  await other.untilAlone();
  stopped.child.kill("SIGCONT");
}

async function killAndRestart(victim, other) {
  victim.child.kill("SIGKILL");
  await victim.start();
  await until(async () => (await other.state()).unmatches > 0);
}

/** Faults that end the match. `keepsAll` marks those in which the writer never gives the reader up. */
const LASTING_FAULTS = {
  "a long split": {
    async cause(stream) {
      for (const { host } of [stream.writer, stream.reader]) host.drop();
      await Promise.all([stream.writer.untilAlone(), stream.reader.untilAlone()]);
      heal(stream);
    },
  },
  "an interface that is down for long": {
    async cause({ writer, reader }) {
      reader.host.ip("link", "set", reader.cable, "down");
      await Promise.all([writer.untilAlone(), reader.untilAlone()]);
      reader.host.ip("link", "set", reader.cable, "up");
    },
  },
  "a split in which the reader hears nothing": { cause: ({ reader }) => splitOneWay(reader) },
  "a split in which the writer hears nothing": { cause: ({ writer }) => splitOneWay(writer) },
  "SIGSTOP of the reader": { cause: ({ writer, reader }) => stopPastLease(reader, writer) },
  "SIGSTOP of the writer": { cause: ({ writer, reader }) => stopPastLease(writer, reader), keepsAll: true },
  "kill -9 and restart of the reader": { cause: ({ writer, reader }) => killAndRestart(reader, writer) },
  "kill -9 and restart of the writer": { cause: ({ writer, reader }) => killAndRestart(writer, reader) },
};

async function expectWholeStream({ reader, untilMore }) {
  await untilMore(50);
  expect(await reader.state()).toMatchObject({ unmatches: 0, repeated: 0, missing: 0, lost: 0 });
}

/** Packets are not involved in shared memory, so it has only the faults of processes. Between hosts it uses ZeroMQ. */
const PLACES = [
  { transport: "zmq", isOnOneHost: false, suits: /./ },
  { transport: "udp", isOnOneHost: false, suits: /./ },
  { transport: "shm", isOnOneHost: true, suits: /blocked|SIGSTOP|kill/ },
  { transport: "shm", isOnOneHost: false, suits: /loss|a long split/ },
];

describe.concurrent.each(PLACES)("on $transport, on one host: $isOnOneHost", ({ transport, isOnOneHost, suits }) => {
  const namesIn = (faults) => Object.keys(faults).filter((name) => suits.test(name));

  test.for(namesIn(PASSING_FAULTS))("nothing is lost to %s", async (name, { onTestFinished }) => {
    const stream = await startStream(transport, LONG_LEASE, onTestFinished, isOnOneHost);
    await PASSING_FAULTS[name](stream);
    await expectWholeStream(stream);
  });

  test.for(namesIn(LASTING_FAULTS))(
    "after %s, data flows again, with no repeat and no silent loss",
    async (name, { onTestFinished }) => {
      const { cause, keepsAll } = LASTING_FAULTS[name];
      const stream = await startStream(transport, SHORT_LEASE, onTestFinished, isOnOneHost);
      await cause(stream);
      await stream.untilMore(50);
      const { repeated, missing, lost } = await stream.reader.state();
      expect(repeated).toBe(0);
      expect(missing).toBeLessThanOrEqual(keepsAll ? 0 : lost);
      // On waking, a process reads its sockets before it gives anyone up.
      if (keepsAll) expect((await stream.writer.state()).unmatches).toBe(0);
    },
  );
});

test("nothing is lost to TCP resets", async ({ onTestFinished }) => {
  const stream = await startStream("zmq", LONG_LEASE, onTestFinished);
  for (const { host } of [stream.reader, stream.writer]) {
    host.resetTcp();
    await until(() => host.dropped > 2);
    host.heal();
    await stream.untilMore(20);
  }
  await expectWholeStream(stream);
});
