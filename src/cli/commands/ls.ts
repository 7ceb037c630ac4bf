import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import { addDomainOptions, type DomainFlags } from "../domain-options.js";
import { DomainSnapshot } from "../domain-snapshot.js";
import { explainEmptyDomain } from "../explain-absence.js";
import { parseSeconds } from "../option-values.js";
import { print, printMessage } from "../output.js";
import { withRosEnvironment } from "../ros/ros-environment.js";
import { waitForDiscovery } from "../wait-for-discovery.js";
import { withObserver } from "../with-participant.js";
import { listAsMermaid } from "./ls/diagram.js";
import { listAsJson, listAsText } from "./ls/listing.js";

const FORMATS = { text: listAsText, mermaid: listAsMermaid, json: listAsJson };

interface Flags extends DomainFlags {
  readonly format: keyof typeof FORMATS;
  readonly watch?: boolean;
  readonly wait: number;
}

/** A program that starts causes many changes, which should lead to one new listing. */
const REDRAW_DELAY_MS = 200;

export function configure(command: Command): void {
  const format = new Option("--format <kind>", "mermaid draws who talks to whom");
  addDomainOptions(command)
    .addOption(format.choices(Object.keys(FORMATS)).default("text"))
    .addOption(new Option("--json", "the same as --format json").implies({ format: "json" }))
    .option("--watch", "list again whenever something changes")
    .option("--wait <seconds>", "how long to listen first", parseSeconds, 1)
    .addHelpText("after", "\nExample:\n  dcps ls --domain 3 --interface eth0 --format mermaid")
    .action(run);
}

async function run(flags: Flags): Promise<void> {
  await withObserver(withRosEnvironment(flags, undefined), "dcps ls", async (participant, stop) => {
    const snapshot = new DomainSnapshot(participant, { readsRosGraph: true });
    await waitForDiscovery(snapshot, flags.wait, stop);
    if (flags.watch) return watch(snapshot, flags.format, stop);
    await print(await FORMATS[flags.format](snapshot));
    if (snapshot.participants.size === 0)
      for (const sentence of explainEmptyDomain(participant)) printMessage(sentence);
  });
}

async function watch(snapshot: DomainSnapshot, format: Flags["format"], stop: AbortSignal): Promise<void> {
  let shown: string | undefined;
  let isStale = true;
  snapshot.on("change", () => {
    isStale = true;
  });
  while (!stop.aborted) {
    if (isStale) {
      isStale = false;
      const lines = await FORMATS[format](snapshot);
      if (lines.join("\n") !== shown) {
        if (format !== "json") console.clear();
        await print(format === "json" ? lines : [...lines, ""], stop);
      }
      shown = lines.join("\n");
    }
    await sleep(REDRAW_DELAY_MS);
  }
}
