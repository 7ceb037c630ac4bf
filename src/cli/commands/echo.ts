import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { plural } from "../../base/plural.js";
import type { Sample, TopicDescription } from "../../index.js";
import { userDataWithHash } from "../../ros/user-data.js";
import type { TopicType } from "../discover-type.js";
import { addDomainOptions, type DomainFlags } from "../domain-options.js";
import { DomainSnapshot } from "../domain-snapshot.js";
import { explainAbsence } from "../explain-absence.js";
import { wholeNumber } from "../option-values.js";
import { printMessage } from "../output.js";
import { ignoreOtherDefinitions } from "../ros/other-definitions.js";
import { withRosEnvironment } from "../ros/ros-environment.js";
import { meaningsOf, resolveTopicName } from "../topic-name.js";
import { TopicObserver } from "../topic-observer.js";
import { addTypeOptions, loadGivenTypes, openTopic, type TypeFlags } from "../topic-type.js";
import { announceWatchedTopics } from "../watched-topics.js";
import { ignoreAbort, untilStopped, withObserver } from "../with-participant.js";
import { OutputQueue } from "./echo/output-queue.js";
import { sampleWithInfo } from "./echo/sample-with-info.js";

interface Flags extends DomainFlags, TypeFlags {
  readonly count?: number;
  readonly filter?: string;
  readonly info?: boolean;
}

/** How long to wait for a writer before saying that there is none. */
const NOTICE_AFTER_SECONDS = 2;
const REPORT_INTERVAL_MS = 1000;
/** `timeout` and systemd send SIGCONT with their SIGTERM, though nothing was stopped. Either may be handled first. */
const SIGNAL_ORDER_MS = 100;

export function configure(command: Command): void {
  addTypeOptions(addDomainOptions(command))
    .argument("<topic>", "the topic's name, in DDS or in ROS 2")
    .option("-n, --count <n>", "end after this many lines", wholeNumber(1))
    .option("--filter <sql>", "print only the samples that this WHERE clause selects")
    .option("--info", "add timestamps and writers, and print disposals and other changes of state")
    .option("--json", "print JSON Lines, as is the default")
    .addHelpText("after", '\nExamples:\n  dcps echo Readings --count 10 --filter "celsius > 80"\n  dcps echo /chatter')
    .action(run);
}

async function run(givenName: string, flags: Flags): Promise<void> {
  const givenTypes = await loadGivenTypes(flags);
  await withObserver(withRosEnvironment(flags, givenName), "dcps echo", async (participant, stop) => {
    announceWatchedTopics(participant, [givenName]);
    const snapshot = new DomainSnapshot(participant);
    const awaitWriter = async (names: readonly string[]) => {
      const hasWriter = () => names.some((name) => snapshot.writersOf(name).length > 0);
      if (await snapshot.until(hasWriter, NOTICE_AFTER_SECONDS, stop)) return;
      printMessage(`waiting. ${explainAbsence(snapshot, "writer", givenName)}`);
      await snapshot.until(hasWriter, Infinity, stop);
    };
    const echo = async () => {
      // If there is no doubt about the topic and the type, go on at once, so that a mistake in the filter is reported
      // with no writer.
      const meanings = meaningsOf(givenName);
      if (givenTypes?.length !== 1 || meanings.length > 1) await awaitWriter(meanings);
      const name = await resolveTopicName(snapshot, givenName, givenTypes, stop);
      const { topic, type, ros } = await openTopic(snapshot, name, givenTypes, stop);
      topic.on("inconsistent_topic", (_, { explanation }) => printMessage(explanation));
      const { filter } = flags;
      const source =
        filter === undefined ? topic : participant.create_contentfilteredtopic(`${name}/echo`, topic, filter);
      await awaitWriter([name]);
      if (ros) ignoreOtherDefinitions(snapshot, () => snapshot.writersOf(name), ros, printMessage);
      await printSamples({ snapshot, name, source, type, ros }, flags, stop);
    };
    await echo().catch(ignoreAbort);
  });
  // A write to a blocked output would keep the process running. Its lines have been counted as dropped.
  if (process.stdout.writableLength > 0) process.exit();
}

interface EchoSource extends TopicType {
  readonly snapshot: DomainSnapshot;
  readonly name: string;
  readonly source: TopicDescription;
}

async function printSamples(
  { snapshot, name, source, type, ros }: EchoSource,
  { count = Infinity, info }: Flags,
  stop: AbortSignal,
): Promise<void> {
  const output = new OutputQueue(process.stdout);
  const countReached = new AbortController();
  const print = (sample: Sample<object>) => {
    const line = info ? sampleWithInfo(type, sample) : sample.data && type.to_json(sample.data);
    if (line === undefined || countReached.signal.aborted) return;
    output.push(JSON.stringify(line));
    if (output.accepted - output.dropped >= count) countReached.abort();
  };
  const observer = new TopicObserver(snapshot, name, source, print, { userData: ros && userDataWithHash(ros.hash) });
  let reported = "";
  const reporter = setInterval(() => {
    const missed = describeMissed(output, observer);
    // If standard error is blocked too, more messages would only pile up in memory.
    if (missed === reported || process.stderr.writableLength > 0) return;
    printMessage(`so far, ${missed}.`);
    reported = missed;
  }, REPORT_INTERVAL_MS);
  // Only a writer's HEARTBEAT reveals what was missed, and its last one may never have left a connection that was full.
  process.on("SIGCONT", async () => {
    await sleep(SIGNAL_ORDER_MS);
    if (stop.aborted) return;
    printMessage("continuing. If a writer ended meanwhile, its last samples may be missing from the counts.");
  });
  await untilStopped(AbortSignal.any([stop, countReached.signal]));
  observer.close();
  await output.end(stop);
  clearInterval(reporter);
  const missed = describeMissed(output, observer);
  if (missed) printMessage(`in all, ${missed}.`);
}

/** Empty if nothing was missed. */
function describeMissed({ dropped }: OutputQueue, { lost, mayCountTwice }: TopicObserver): string {
  return [
    dropped > 0 && `${plural(dropped, "sample")} dropped because the output did not keep up`,
    lost > 0 && `${mayCountTwice ? "up to " : ""}${plural(lost, "sample")} lost on the way here`,
  ]
    .filter(Boolean)
    .join(", and ");
}
