import type { Command } from "commander";
import { addDomainOptions } from "../domain-options.js";
import { parseSeconds, wholeNumber } from "../option-values.js";
import { HEADER_BYTES, type PerfFlags, PerfRun } from "../perf/perf-run.js";
import { ping, pong } from "../perf/round-trip.js";
import { publish, subscribe } from "../perf/throughput.js";
import { ignoreAbort, withParticipant } from "../with-participant.js";

const MAX_SIZE = 64 * 1024 * 1024;

const ROLES = [
  { name: "pub", summary: "Send samples to dcps perf sub", sends: true, run: publish },
  { name: "sub", summary: "Measure the throughput from dcps perf pub", sends: false, run: subscribe },
  { name: "ping", summary: "Measure round trips to dcps perf pong", sends: true, run: ping },
  { name: "pong", summary: "Answer dcps perf ping", sends: false, run: pong },
];

export function configure(command: Command): void {
  command.addHelpText(
    "after",
    "\nExample, on two hosts:\n  dcps perf sub --interface eth0\n  dcps perf pub --interface eth0 --size 1024 --duration 10",
  );
  for (const { name, summary, sends, run } of ROLES) {
    const role = addDomainOptions(command.command(name).description(summary), { mayJoinRos: false });
    if (sends) role.option("--size <bytes>", "of a sample", wholeNumber(HEADER_BYTES, MAX_SIZE), 32);
    if (sends) role.option("--rate <n>", "samples a second (default: as many as possible)", wholeNumber(1));
    role
      .option("--duration <seconds>", "end this long after meeting the other side (default: on Ctrl-C)", parseSeconds)
      .option("--best-effort", "no acknowledgements or repairs; give it on both sides")
      .option("--json", "print each result as a line of JSON")
      .addHelpText("after", `\nExample:\n  dcps perf ${name} --interface eth0 --duration 10`)
      .action(async (flags: PerfFlags) => {
        await withParticipant(flags, `dcps perf ${name}`, (participant, stop) =>
          run(new PerfRun(participant, flags, stop)).catch(ignoreAbort),
        );
      });
  }
}
