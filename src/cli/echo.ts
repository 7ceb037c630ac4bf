import type { Command } from "commander";
import {
  type DataReader,
  DURATION_INFINITE,
  type InstanceHandle_t,
  type TopicDescription,
  type TypeSupport,
  WaitSet,
} from "../index.js";
import { addDomainOptions, type DomainFlags, ignoreStop, withParticipant } from "./domain-options.js";
import { wholeNumber } from "./option-values.js";
import { plural, print, say } from "./output.js";
import { qosToRead } from "./qos-choice.js";
import { Roster } from "./roster.js";
import { explainAbsence } from "./silence.js";
import { addTypeOptions, loadCandidates, openTopic, type TypeFlags } from "./topic-type.js";

interface Flags extends DomainFlags, TypeFlags {
  readonly count?: number;
  readonly filter?: string;
}

const PATIENCE_SECONDS = 2;
/** About how much is printed at a time. */
const CHUNK_CHARACTERS = 65_536;

export function configure(command: Command): void {
  addTypeOptions(addDomainOptions(command))
    .argument("<topic>", "the topic's name")
    .option("-n, --count <n>", "end after this many samples", wholeNumber(1))
    .option("--filter <sql>", "print only the samples that this WHERE clause selects")
    .option("--json", "print JSON Lines, as is the default")
    .addHelpText("after", '\nExample:\n  dcps echo Readings --count 10 --filter "celsius > 80"')
    .action(run);
}

async function run(name: string, flags: Flags): Promise<void> {
  const candidates = await loadCandidates(flags);
  await withParticipant(flags, "dcps echo", async (participant, stop) => {
    const roster = new Roster(participant);
    const hasWriter = () => roster.writersOf(name).length > 0;
    const awaitWriter = async () => {
      if (await roster.until(hasWriter, PATIENCE_SECONDS, stop)) return;
      say(`waiting. ${explainAbsence(roster, "writer", name)}`);
      await roster.until(hasWriter, Infinity, stop);
    };
    const echo = async () => {
      // Where the type is certain, a mistake in the filter shows before any writer does.
      if (candidates?.length !== 1) await awaitWriter();
      const { topic, type } = await openTopic(roster, name, candidates, stop);
      topic.on("inconsistent_topic", (_, { explanation }) => say(explanation));
      const { filter } = flags;
      const source =
        filter === undefined ? topic : participant.create_contentfilteredtopic(`${name}/echo`, topic, filter);
      await awaitWriter();
      await printSamples(new Readers(roster, name, source), type, flags.count ?? Infinity, stop);
    };
    await echo().catch(ignoreStop);
  });
}

/** No one QoS suits every writer, so each kind of writer gets a reader. */
class Readers {
  readonly waitSet = new WaitSet();
  readonly #byQos = new Map<string, DataReader>();
  /** A weaker reader also hears a stronger writer, whose samples must be printed once. */
  readonly #byWriter = new Map<InstanceHandle_t, DataReader>();

  constructor(roster: Roster, topicName: string, source: TopicDescription) {
    const update = () => {
      for (const writer of roster.writersOf(topicName)) {
        const qos = qosToRead(writer);
        const kind = JSON.stringify(qos);
        let reader = this.#byQos.get(kind);
        if (!reader) {
          const listener = { on_requested_incompatible_qos() {} };
          reader = roster.participant.create_subscriber(qos.group).create_datareader(source, qos.endpoint, listener);
          this.waitSet.attach_condition(reader.create_readcondition());
          this.#byQos.set(kind, reader);
        }
        this.#byWriter.set(writer.handle, reader);
      }
    };
    roster.on("change", update);
    update();
  }

  get lost(): number {
    return [...this.#byQos.values()].reduce((sum, reader) => sum + reader.get_sample_lost_status().total_count, 0);
  }

  /** Takes what has come, from each reader in turn. */
  *take(): Generator<unknown> {
    for (let hasMore = true; hasMore; ) {
      hasMore = false;
      for (const reader of this.#byQos.values()) {
        const sample = reader.take_next_sample();
        hasMore ||= sample !== undefined;
        if (sample?.data && (this.#byWriter.get(sample.info.publication_handle) ?? reader) === reader)
          yield sample.data;
      }
    }
  }
}

async function printSamples(readers: Readers, type: TypeSupport, count: number, stop: AbortSignal): Promise<void> {
  let remaining = count;
  try {
    while (remaining > 0) {
      await readers.waitSet.wait(DURATION_INFINITE, stop);
      let [lines, size]: [string[], number] = [[], 0];
      for (const sample of readers.take()) {
        const line = JSON.stringify(type.to_json(sample as object));
        lines.push(line);
        size += line.length;
        if (--remaining === 0) break;
        if (size < CHUNK_CHARACTERS) continue;
        await print(lines, stop);
        [lines, size] = [[], 0];
      }
      await print(lines, stop);
    }
  } finally {
    if (readers.lost > 0) say(`${plural(readers.lost, "sample")} never arrived.`);
  }
}
