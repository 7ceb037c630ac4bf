import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { type DataWriter, DURATION_INFINITE, OWNERSHIP_QOS_POLICY_ID, seconds, type Topic } from "../index.js";
import { addDomainOptions, type DomainFlags, withParticipant } from "./domain-options.js";
import { CommandFailure } from "./failure.js";
import { parseSample, readSamples } from "./json-lines.js";
import { parseSeconds, repeated } from "./option-values.js";
import { escapeControls, plural, say } from "./output.js";
import { commonPartition, qosToWrite } from "./qos-choice.js";
import { Roster } from "./roster.js";
import { explainAbsence } from "./silence.js";
import { addTypeOptions, announcedTypeNames, loadCandidates, openTopic, type TypeFlags } from "./topic-type.js";

interface Flags extends DomainFlags, TypeFlags {
  readonly partition?: string[];
  readonly wait: number;
}

/** Long enough for running participants to answer, and for `dcps echo` to meet a new writer with a reader. */
const ANSWER_SECONDS = 0.3;
const POLL_MS = 10;

export function configure(command: Command): void {
  addTypeOptions(addDomainOptions(command))
    .argument("<topic>", "the topic's name")
    .argument("[json]", "one sample (default: one on each line of standard input)")
    .option("--partition <name>", "may be repeated (default: the readers', if they agree)", repeated)
    .option("--wait <seconds>", "how long to wait for a reader", parseSeconds, 5)
    .addHelpText(
      "after",
      `\nExamples:\n  dcps pub Readings '{"sensor":"boiler","celsius":81.5}'\n  dcps pub Readings --idl plant.idl < readings.jsonl`,
    )
    .action(run);
}

async function run(name: string, json: string | undefined, flags: Flags): Promise<void> {
  const candidates = await loadCandidates(flags);
  await withParticipant(flags, "dcps pub", async (participant, stop) => {
    const roster = new Roster(participant);
    const isAnnounced = () => announcedTypeNames(roster, name).length > 0;
    if (candidates?.length !== 1) await roster.until(isAnnounced, flags.wait, stop);
    await roster.settle(ANSWER_SECONDS, stop);
    const { topic, type } = await openTopic(roster, name, candidates, stop);
    const isArgument = json !== undefined && json !== "-";
    const samples = isArgument ? [parseSample(type, json, "the argument")] : readSamples(type, process.stdin, stop);
    const writers = new Writers(roster, topic, flags.partition);
    // A write that waits for a stalled reader ends only with its writer.
    stop.addEventListener("abort", () => participant.close({ max_wait: seconds(1) }));
    try {
      await publish(samples, writers, flags.wait, stop);
    } catch (error) {
      stop.throwIfAborted();
      throw error;
    } finally {
      if (!isArgument) process.stdin.destroy();
    }
  });
}

async function publish(
  samples: Iterable<unknown> | AsyncIterable<unknown>,
  writers: Writers,
  waitSeconds: number,
  stop: AbortSignal,
): Promise<void> {
  let [written, unheard] = [0, 0];
  let silence = "";
  try {
    for await (const sample of samples) {
      if (written === 0) {
        await writers.open(waitSeconds, stop);
        if (!writers.isHeard) silence = writers.explainSilence();
      }
      if (silence && !writers.isHeard) unheard++;
      await writers.write(sample);
      written++;
    }
  } catch (error) {
    if (!(error instanceof CommandFailure) || written === 0) throw error;
    throw new CommandFailure(`${error.message}\nPublished before that line: ${plural(written, "sample")}.`);
  } finally {
    await writers.flush(stop);
  }
  stop.throwIfAborted();
  if (unheard > 0) throw new CommandFailure(escapeControls(`${plural(unheard, "sample")} reached no one. ${silence}`));
}

/** What it takes to reach the readers of one topic. */
class Writers {
  #writers: DataWriter[] = [];
  #choice = "";
  #conflict = "";

  constructor(
    private readonly roster: Roster,
    private readonly topic: Topic,
    private readonly partitions: string[] | undefined,
  ) {
    topic.on("inconsistent_topic", (_, { explanation }) => {
      this.#conflict = explanation;
    });
    this.#suitReaders();
  }

  get isHeard(): boolean {
    return this.#matchCount() > 0;
  }

  /** Waits for a reader, and then for any others that are about to match. */
  async open(waitSeconds: number, stop: AbortSignal): Promise<void> {
    const deadline = performance.now() + waitSeconds * 1000;
    let [matches, quietAt] = [0, Infinity];
    do {
      if (this.#suitReaders() || this.#matchCount() > matches) quietAt = performance.now() + ANSWER_SECONDS * 1000;
      matches = this.#matchCount();
      await sleep(POLL_MS, undefined, { signal: stop });
    } while (performance.now() < (matches > 0 ? Math.min(quietAt, deadline + ANSWER_SECONDS * 1000) : deadline));
    const missed = this.roster.readersOf(this.topic.get_name()).length - this.#matchCount();
    if (this.isHeard && missed > 0) say(`not reaching ${plural(missed, "reader")}. ${this.explainSilence()}`);
  }

  async write(sample: unknown): Promise<void> {
    for (const writer of this.#writers) await writer.write(sample as object);
  }

  async flush(stop: AbortSignal): Promise<void> {
    for (const writer of this.#writers) await writer.wait_for_acknowledgments(DURATION_INFINITE, stop);
  }

  explainSilence(): string {
    const readers = this.roster.readersOf(this.topic.get_name());
    if (readers.length === 0) return explainAbsence(this.roster, "reader", this.topic.get_name());
    const partitions = new Set(readers.flatMap(({ partition }) => (partition.name.length > 0 ? partition.name : "")));
    const listed = Array.from(partitions, (name) => JSON.stringify(name)).join(", ");
    return this.#conflict || `The readers' partitions are ${listed}: choose with --partition.`;
  }

  #matchCount(): number {
    return this.#writers.reduce((sum, writer) => sum + writer.get_publication_matched_status().current_count, 0);
  }

  /** Makes new writers if the readers now ask for other QoS, and says whether it did. */
  #suitReaders(): boolean {
    const { participant } = this.roster;
    const readers = this.roster.readersOf(this.topic.get_name());
    const choices = qosToWrite(readers, this.partitions ?? commonPartition(readers));
    if (JSON.stringify(choices) === this.#choice) return false;
    this.#choice = JSON.stringify(choices);
    for (const writer of this.#writers) writer.get_publisher().delete_datawriter(writer);
    this.#writers = choices.map(({ group, endpoint }) =>
      participant.create_publisher(group).create_datawriter(this.topic, endpoint, {
        on_offered_incompatible_qos: (_, { last_policy_id, explanation }) => {
          // A reader with the other kind of ownership has a writer of its own.
          if (last_policy_id !== OWNERSHIP_QOS_POLICY_ID) this.#conflict = explanation;
        },
      }),
    );
    return true;
  }
}
