import { seconds } from "dcps";
import { describe, expect, test, vi } from "vitest";
import { newKey } from "../../curve/support.js";
import { startProgram } from "../../support/programs.js";
import { startReader } from "../../transport/exiting.js";

const FIRST_DOMAIN = 160;
const WITH_FEW_DESCRIPTORS = ["-c", 'ulimit -n 200 && exec "$@"', "sh"];
const REFUSAL =
  "OUT_OF_RESOURCES: The process has too few free file descriptors (EMFILE) to open a participant's sockets. " +
  'Close some files or sockets, or raise the limit with "ulimit -n". Left open: 0';
/** A secure participant says this of a peer that it has seen for some seconds, as it may while it has no descriptors. */
const NO_CONNECTION = /^.* is seen, but no connection to .*\n(\(Use `node --trace-warnings.*\n)?/gm;

async function receivesMore({ samples }) {
  const before = samples.length;
  await vi.waitFor(() => expect(samples.length).toBeGreaterThan(before + 2), { timeout: 30_000 });
}

const PLACES = ["zmq", "udp", "CURVE"].flatMap((link) => [false, true].map((isInWorker) => [link, isInWorker]));

// The tests mostly wait, so the six groups run at once, each in a domain of its own.
describe.concurrent.each(PLACES.map((place, index) => [...place, FIRST_DOMAIN + index]))(
  "over %s, in a worker: %s",
  (link, isInWorker, domain) => {
    async function start({ onTestFinished: onFinished }, plan) {
      const key = await newKey(onFinished);
      // A process that stops listening loses the connections that it has accepted, for as long as a test starves it.
      const network = {
        lease_duration: seconds(100),
        ...(link === "CURVE" ? { security: key.allowing(key) } : { transport: link }),
      };
      const args = ["test/slow/transport/starved.js", JSON.stringify({ domain, network, isInWorker, ...plan })];
      const program = startProgram([...WITH_FEW_DESCRIPTORS, process.execPath, ...args], { command: "sh", onFinished });
      return {
        ...program,
        join: () => startReader(domain, network, { onFinished }),
        order(command) {
          program.child.stdin.write(`${command}\n`);
          return program.printed(command);
        },
        async expectCleanEnd(allowedWarning = "") {
          program.child.stdin.end();
          const { code, errors } = await program.ended;
          expect({ code, errors: errors.replace(allowedWarning, "") }).toEqual({ code: 0, errors: "" });
        },
      };
    }

    test.sequential("however few descriptors are free, a start succeeds or is refused with nothing left open", async (context) => {
      const { code, lines, errors } = await (await start(context, { isSweep: true })).ended;
      expect({ code, lines: [...new Set(lines)], errors }).toEqual({
        code: 0,
        lines: ["sweeping", REFUSAL, "started"],
        errors: "",
      });
    });

    test.sequential("without descriptors old links go on and nothing spins, and a new peer is met once they are back", async (context) => {
      const starved = await start(context);
      await starved.printed("ready");
      const old = await starved.join();
      await receivesMore(old);
      await starved.order("take");
      const newcomer = await starved.join();
      await starved.order("idle");
      await receivesMore(old);
      await starved.order("give back");
      await receivesMore(newcomer);
      await starved.expectCleanEnd();
    });

    test.sequential("a process that takes every descriptor as it comes free does not spin at many peers, and recovers", async (context) => {
      const starved = await start(context);
      await starved.printed("ready");
      const peers = [await starved.join()];
      await receivesMore(peers[0]);
      await starved.order("keep taking");
      for (let count = 0; count < 10; count++) peers.push(await starved.join());
      await starved.order("idle");
      await starved.order("give back");
      await Promise.all(peers.map(receivesMore));
      for (const { samples } of peers) expect(samples.filter(({ seq }, at) => seq !== samples[0].seq + at)).toEqual([]);
      await starved.expectCleanEnd(NO_CONNECTION);
    });
  },
);
