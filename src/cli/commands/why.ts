import type { Command } from "commander";
import { plural } from "../../base/plural.js";
import { EXIT_FAILURE } from "../command-failure.js";
import { addDomainOptions, type DomainFlags } from "../domain-options.js";
import { DomainSnapshot, type Endpoint } from "../domain-snapshot.js";
import { describeNetworkScope, explainEmptyDomain, networkScopeOf } from "../explain-absence.js";
import { ownerLabelOf } from "../labels.js";
import { parseSeconds } from "../option-values.js";
import { print } from "../output.js";
import { describeProblems, problemsSeenBy } from "../problems.js";
import { withRosEnvironment } from "../ros/ros-environment.js";
import { rosNameOf } from "../ros/ros-names.js";
import { waitForDiscovery } from "../wait-for-discovery.js";
import { withObserver } from "../with-participant.js";
import { type Diagnosis, diagnose } from "./why/diagnosis.js";

interface Flags extends DomainFlags {
  readonly json?: boolean;
  readonly wait: number;
}

export function configure(command: Command): void {
  addDomainOptions(command)
    .argument("[topic]", "look at this topic, service or action alone")
    .option("--json", "print the findings as JSON")
    .option("--wait <seconds>", "how long to listen first", parseSeconds, 1)
    .addHelpText("after", "\nThe exit code is 1 if there is a mismatch.\n\nExample:\n  dcps why Readings --domain 3")
    .action(run);
}

async function run(topic: string | undefined, flags: Flags): Promise<void> {
  await withObserver(withRosEnvironment(flags, topic), "dcps why", async (participant, stop) => {
    const snapshot = new DomainSnapshot(participant, { readsRosGraph: true });
    await waitForDiscovery(snapshot, flags.wait, stop);
    const diagnosis = await diagnose(snapshot, topic);
    if (snapshot.participants.size === 0) diagnosis.notes.push(...explainEmptyDomain(participant));
    if (diagnosis.mismatched.length > 0) process.exitCode = EXIT_FAILURE;
    await print(flags.json ? asJson(snapshot, diagnosis) : asText(snapshot, diagnosis));
  });
}

function asJson(snapshot: DomainSnapshot, { matched, mismatched, notes }: Diagnosis): string[] {
  const describe = ({ topic_name, type_name, participant_key, discovered }: Endpoint) => ({
    topic_name,
    type_name,
    participant: snapshot.detailsOf(participant_key),
    node: snapshot.rosGraph.nodeOf(discovered)?.name,
    ros: rosNameOf(topic_name),
  });
  const mismatches = mismatched.map(({ writer, reader, mismatches: causes }) => ({
    writer: describe(writer),
    reader: describe(reader),
    causes,
  }));
  const problems = problemsSeenBy(snapshot.participant);
  return [JSON.stringify({ ...networkScopeOf(snapshot.participant), matched, mismatches, problems, notes })];
}

function asText(snapshot: DomainSnapshot, { matched, mismatched, notes }: Diagnosis): string[] {
  const problems = describeProblems(snapshot.participant);
  if (snapshot.participants.size === 0) return [...problems, ...notes];
  const findings = mismatched.flatMap(({ writer, reader, mismatches }) => [
    `${describeTopic(writer.topic_name)}: the writer in ${ownerLabelOf(snapshot, writer)} does not reach the reader in ${ownerLabelOf(snapshot, reader)}`,
    ...mismatches.map(({ cause, explanation }) => `  ${cause}: ${explanation}`),
    "",
  ]);
  const counts = `${plural(matched, "pair")} matched, ${mismatched.length} not`;
  return [
    ...findings,
    ...problems,
    ...notes,
    `Writers and readers on ${describeNetworkScope(snapshot.participant)}: ${counts}.`,
  ];
}

function describeTopic(name: string): string {
  const ros = rosNameOf(name);
  return ros ? `${name}, in ROS the ${ros.kind} ${ros.name}` : name;
}
