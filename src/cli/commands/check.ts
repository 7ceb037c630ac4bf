import { isDeepStrictEqual } from "node:util";
import type { Command } from "commander";
import { plural } from "../../base/plural.js";
import { check_match, type MatchCheck } from "../../index.js";
import { Profiles } from "../../qos/profiles.js";
import { filesFromEnvironment } from "../../qos/provider.js";
import { CommandFailure, EXIT_FAILURE } from "../command-failure.js";
import { addIdlOptions, type IdlFlags } from "../idl-options.js";
import { repeated } from "../option-values.js";
import { print } from "../output.js";
import { compareVersions, type Endpoints, type TypeChange, type TypeChanges } from "./check/type-changes.js";
import { loadVersion } from "./check/versions.js";

interface Flags extends IdlFlags {
  readonly type?: string[];
  readonly qos?: string[];
  readonly writer?: string;
  readonly reader?: string;
  readonly topic?: string;
  readonly json?: boolean;
}

const EXAMPLES = `
The exit code is 1 if a reader would not match a writer.

Examples:
  dcps check released/plant.idl idl/plant.idl
  dcps check --qos qos.xml --writer Plant::Sensor --reader Plant::Alarms`;

export function configure(command: Command): void {
  command
    .argument("[old]", "the IDL that is deployed: a file or a folder")
    .argument("[new]", "the IDL that is to be deployed")
    .option("--type <name>", "compare only this type, or OLD=NEW if it was renamed; may be repeated", repeated)
    .option("--qos <file>", "a file of profiles; may be repeated (default: DCPS_QOS_PROFILES)", repeated)
    .option("--writer <profile>", "the profile of the writer and its publisher")
    .option("--reader <profile>", "the profile of the reader and its subscriber")
    .option("--topic <name>", "the topic's name, which chooses among topic filters")
    .option("--json", "print the findings as JSON");
  addIdlOptions(command).addHelpText("after", EXAMPLES).action(run);
}

async function run(old: string | undefined, next: string | undefined, flags: Flags, command: Command): Promise<void> {
  const { qos, writer, reader, topic, type = [], json } = flags;
  const hasProfiles = writer !== undefined && reader !== undefined;
  if (!hasProfiles && (qos ?? writer ?? reader ?? topic) !== undefined) {
    command.error("error: to check profiles, give both --writer and --reader");
  }
  if (!hasProfiles && next === undefined)
    command.error("error: give the old IDL and the new, or --writer and --reader");
  if (old === undefined && type.length > 0) command.error("error: --type needs the IDL");

  const endpoints: Endpoints = hasProfiles ? await loadProfiles(qos, writer, reader, topic) : [{}, {}];
  if (old === undefined) {
    const check = check_match(...endpoints);
    const verdict = `A writer of ${writer} and a reader of ${reader} ${check.matches ? "match" : "do not match"}.`;
    return report(check.matches, json ? check : [verdict, ...findingsOf(check)]);
  }
  const before = loadVersion(old, next ?? old, flags);
  const changes = compareVersions(before, next === undefined ? before : loadVersion(next, old, flags), type, endpoints);
  return report(
    changes.types.every(({ compatible }) => compatible),
    json ? changes : describeChanges(changes),
  );
}

async function report(compatible: boolean, findings: string[] | object): Promise<void> {
  if (!compatible) process.exitCode = EXIT_FAILURE;
  await print(Array.isArray(findings) ? findings : [JSON.stringify({ compatible, ...findings })]);
}

async function loadProfiles(files: Flags["qos"], writer: string, reader: string, topic?: string): Promise<Endpoints> {
  const profiles = await Profiles.read(...(files ?? filesFromEnvironment()));
  const writerQos = (name?: string) => profiles.qosOf("datawriter_qos", writer, name);
  const readerQos = (name?: string) => profiles.qosOf("datareader_qos", reader, name);
  // A filter matches itself, unless it has brackets. So it stands for the topics that it chooses a section for.
  const matters = (filter: string) =>
    filter.includes("[") || [writerQos, readerQos].some((qosOf) => !isDeepStrictEqual(qosOf(filter), qosOf()));
  const filter = topic === undefined ? profiles.topicFilters.find(matters) : undefined;
  if (filter !== undefined) {
    throw new CommandFailure(
      `The QoS depends on the topic, by the topic_filter ${JSON.stringify(filter)}. Give --topic.`,
    );
  }
  return [
    { qos: writerQos(topic), publisher_qos: profiles.qosOf("publisher_qos", writer) },
    { qos: readerQos(topic), subscriber_qos: profiles.qosOf("subscriber_qos", reader) },
  ];
}

function findingsOf({ mismatches, warnings }: MatchCheck): string[] {
  return [
    ...mismatches.map(({ cause, explanation }) => `  ${cause}: ${explanation}`),
    ...warnings.map(({ explanation }) => `  warning: ${explanation}`),
  ];
}

function describeType(change: TypeChange): string[] {
  const { old_name, new_name, compatible } = change;
  const directions = [
    ["Old readers", "new writers", change.old_readers_of_new_writers],
    ["New readers", "old writers", change.new_readers_of_old_writers],
  ] as const;
  const heading = `${old_name === new_name ? old_name : `${old_name} to ${new_name}`}: ${compatible ? "" : "not "}compatible`;
  if (directions.every(([, , check]) => findingsOf(check).length === 0)) return [heading];
  const details = directions.flatMap(([readers, writers, check]) => [
    `${readers} ${check.matches ? "match" : "do not match"} ${writers}.`,
    ...findingsOf(check),
  ]);
  return [heading, ...details.map((line) => `  ${line}`)];
}

function describeChanges({ types, added, removed }: TypeChanges): string[] {
  const failures = types.filter(({ compatible }) => !compatible).length;
  return [
    ...types.flatMap(describeType),
    ...added.map((name) => `${name}: added`),
    ...removed.map((name) => `${name}: removed`),
    `${plural(types.length - failures, "type")} compatible, ${failures} not.`,
  ];
}
