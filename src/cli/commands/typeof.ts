import type { Command } from "commander";
import { discoverType } from "../discover-type.js";
import { addDomainOptions, type DomainFlags } from "../domain-options.js";
import { DomainSnapshot } from "../domain-snapshot.js";
import { parseSeconds } from "../option-values.js";
import { print } from "../output.js";
import { withRosEnvironment } from "../ros/ros-environment.js";
import { isAnnounced, resolveTopicName } from "../topic-name.js";
import { withObserver } from "../with-participant.js";

interface Flags extends DomainFlags {
  readonly json?: boolean;
  readonly wait: number;
}

export function configure(command: Command): void {
  addDomainOptions(command)
    .argument("<topic>", "the topic's name, in DDS or in ROS 2")
    .option("--json", "print the type's name, its IDL and its JSON Schema as JSON")
    .option("--wait <seconds>", "how long to wait for the topic", parseSeconds, 5)
    .addHelpText("after", "\nExample:\n  dcps typeof Readings > reading.idl")
    .action(run);
}

async function run(givenName: string, flags: Flags): Promise<void> {
  await withObserver(withRosEnvironment(flags, givenName), "dcps typeof", async (participant, stop) => {
    const snapshot = new DomainSnapshot(participant);
    await snapshot.until(() => isAnnounced(snapshot, givenName), flags.wait, stop);
    const name = await resolveTopicName(snapshot, givenName, undefined, stop);
    const { type } = await discoverType(snapshot, name, stop);
    const { printIdl } = await import("../../../codegen/index.js");
    const idl = printIdl(type);
    const report = () => JSON.stringify({ type_name: type.get_type_name(), idl, json_schema: type.json_schema });
    await print(flags.json ? [report()] : idl.trimEnd().split("\n"));
  });
}
