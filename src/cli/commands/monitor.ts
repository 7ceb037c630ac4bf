import { join } from "node:path";
import { type Command, Option } from "commander";
import { LAST_PORT } from "../../base/locator.js";
import { addDomainOptions, type DomainFlags } from "../domain-options.js";
import { describeNetworkScope } from "../explain-absence.js";
import { addIdlOptions, type IdlFlags } from "../idl-options.js";
import { Monitor } from "../monitor/monitor.js";
import { DEFAULT_PORT, servePage } from "../monitor/serve-page.js";
import { notBlank, wholeNumber } from "../option-values.js";
import { print, printMessage } from "../output.js";
import { withRosEnvironment } from "../ros/ros-environment.js";
import { loadGivenTypes } from "../topic-type.js";
import { untilStopped, withObserver } from "../with-participant.js";

interface Flags extends DomainFlags, IdlFlags {
  readonly idl?: string;
}

/** The build puts this module in dist/chunks, and the page in dist/monitor. */
const PAGE_FOLDER = join(__dirname, "../monitor");

export function configure(command: Command): void {
  const port = new Option("--port <number>", `the page's port, or 0 for any (default: ${DEFAULT_PORT} if it is free)`);
  addDomainOptions(command, { portOption: port.argParser(wholeNumber(0, LAST_PORT)) });
  command.option("--idl <file>", "an IDL or .msg file, or folder, with types that the network lacks", notBlank);
  addIdlOptions(command).addHelpText("after", "\nExample:\n  dcps monitor --domain 3 --interface eth0").action(run);
}

async function run({ port, ...flags }: Flags): Promise<void> {
  const givenTypes = (await loadGivenTypes(flags)) ?? [];
  await withObserver(withRosEnvironment(flags, undefined), "dcps monitor", async (participant, stop) => {
    const monitor = new Monitor(participant, givenTypes);
    try {
      const server = await servePage(port, PAGE_FOLDER, (query) => monitor.answer(query));
      await print([server.url]);
      printMessage(`watching ${describeNetworkScope(participant)}. Open that address in a browser. Ctrl-C ends it.`);
      await untilStopped(stop);
      server.close();
    } finally {
      monitor.close();
    }
  });
}
