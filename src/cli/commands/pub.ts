import type { Command } from "commander";
import { escapeControls } from "../../base/escape.js";
import { plural } from "../../base/plural.js";
import { seconds } from "../../index.js";
import { userDataWithHash } from "../../ros/user-data.js";
import { CommandFailure, EXIT_FAILURE } from "../command-failure.js";
import { addDomainOptions, type DomainFlags } from "../domain-options.js";
import { DomainSnapshot } from "../domain-snapshot.js";
import { explainAbsence } from "../explain-absence.js";
import { parseSeconds } from "../option-values.js";
import { printMessage } from "../output.js";
import { ignoreOtherDefinitions } from "../ros/other-definitions.js";
import { withRosEnvironment } from "../ros/ros-environment.js";
import { isAnnounced, resolveTopicName } from "../topic-name.js";
import { addTypeOptions, loadGivenTypes, openTopic, type TypeFlags } from "../topic-type.js";
import { FIRST_DISCOVERY_SECONDS, waitForDiscovery } from "../wait-for-discovery.js";
import { withObserver } from "../with-participant.js";
import { parseSample, readSamples } from "./pub/json-lines.js";
import { PubSession } from "./pub/pub-session.js";
import { addQosOptions, loadGivenQos, type QosFlags } from "./pub/qos-options.js";

interface Flags extends DomainFlags, TypeFlags, QosFlags {
  readonly wait: number;
}

/**
 * Nothing is written until this long after joining, since the QoS depends on the services and writers that are
 * discovered.
 */
const FULL_DISCOVERY_SECONDS = 1;
/** How long the samples that are already written may take to arrive, after Ctrl-C or a failure. */
const CLOSE_WAIT = seconds(1);

export function configure(command: Command): void {
  addQosOptions(addTypeOptions(addDomainOptions(command)))
    .argument("<topic>", "the topic's name, in DDS or in ROS 2")
    .argument("[json]", "one sample (default: one on each line of standard input)")
    .option("--wait <seconds>", "how long to wait for a reader, and for one that is stuck", parseSeconds, 5)
    .addHelpText(
      "after",
      "\nThe exit code is 1 if a sample did not reach its readers, or storage.\n" +
        `\nExamples:\n  dcps pub Readings '{"sensor":"boiler","celsius":81.5}'\n  dcps pub Readings --idl plant.idl < readings.jsonl` +
        `\n  dcps pub /chatter '{"data":"hello"}' --type std_msgs/msg/String`,
    )
    .action(run);
}

async function run(givenName: string, json: string | undefined, flags: Flags): Promise<void> {
  const [givenTypes, qosFor] = [await loadGivenTypes(flags), await loadGivenQos(flags)];
  // Only readers are marked as observers. The writers of this command are ordinary ones.
  await withObserver(withRosEnvironment(flags, givenName), "dcps pub", async (participant, stop) => {
    const snapshot = new DomainSnapshot(participant);
    const joinedAt = performance.now();
    if (givenTypes?.length !== 1) await snapshot.until(() => isAnnounced(snapshot, givenName), flags.wait, stop);
    await waitForDiscovery(snapshot, FIRST_DISCOVERY_SECONDS, stop);
    if (!givenTypes && !isAnnounced(snapshot, givenName)) {
      const remedy = "For a new topic, give --idl, or name a standard type of ROS 2 with --type.";
      throw new CommandFailure(escapeControls(`${explainAbsence(snapshot, "writer or reader", givenName)} ${remedy}`));
    }
    const name = await resolveTopicName(snapshot, givenName, givenTypes, stop);
    const { topic, type, ros } = await openTopic(snapshot, name, givenTypes, stop);
    const { group, endpoint } = qosFor(name);
    const given = { group, endpoint: { ...(ros && { user_data: userDataWithHash(ros.hash) }), ...endpoint } };
    const isArgument = json !== undefined && json !== "-";
    const samples = isArgument ? [parseSample(type, json, "the argument")] : readSamples(type, process.stdin, stop);
    const session = new PubSession(snapshot, { topic, type, given, waitSeconds: flags.wait }, stop);
    if (ros) ignoreOtherDefinitions(snapshot, () => snapshot.readersOf(name), ros, session.fail);
    // Only closing the participant ends a write that is blocked by a full reader.
    const close = () => participant.close({ max_wait: CLOSE_WAIT });
    stop.addEventListener("abort", close);
    try {
      session.plan(false);
      const remainingSeconds = FULL_DISCOVERY_SECONDS - (performance.now() - joinedAt) / 1000;
      if (remainingSeconds > 0) await waitForDiscovery(snapshot, remainingSeconds, stop);
      session.plan(true);
      await publish(samples, session, stop);
    } catch (error) {
      stop.throwIfAborted();
      close();
      throw error;
    } finally {
      if (!isArgument) process.stdin.destroy();
    }
  });
}

/** After a mistake in the input, the samples before it are still delivered. */
async function publish(
  samples: Iterable<unknown> | AsyncIterable<unknown>,
  session: PubSession,
  stop: AbortSignal,
): Promise<void> {
  let written = 0;
  let isWriting = false;
  let inputError: string | undefined;
  try {
    for await (const sample of samples) {
      isWriting = true;
      if (written === 0) await session.open();
      await session.write(sample);
      isWriting = false;
      written++;
    }
  } catch (error) {
    if (isWriting || written === 0 || !(error instanceof CommandFailure)) throw error;
    inputError = error.message;
  }
  stop.throwIfAborted();
  if (inputError) printMessage(inputError);
  if (written > 0) await session.flush();
  if (!inputError) return;
  console.error(`Published before that line: ${plural(written, "sample")}.`);
  process.exitCode = EXIT_FAILURE;
}
