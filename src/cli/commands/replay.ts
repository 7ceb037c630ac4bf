import { stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, InvalidArgumentError } from "commander";
import { plural } from "../../base/plural.js";
import { nearestName } from "../../base/spelling.js";
import { EXIT_FAILURE } from "../command-failure.js";
import { addDomainOptions, type DomainFlags } from "../domain-options.js";
import { notBlank } from "../option-values.js";
import { printMessage } from "../output.js";
import { McapInput } from "../recording/mcap-input.js";
import { showProgress } from "../recording/progress.js";
import { addTopicsArgument, channelNameOf, flagsForTopics, TopicSelection } from "../recording/topic-selection.js";
import { withParticipant } from "../with-participant.js";
import { ChannelCatalog } from "./replay/channel-catalog.js";
import { Player, type ReplayTotals } from "./replay/player.js";
import { ReplayDomain } from "./replay/replay-domain.js";

interface Flags extends DomainFlags {
  readonly rate: number;
  readonly loop?: boolean;
}

/** Without this pause, a file of one sample would be played as fast as writers can be created. */
const LOOP_PAUSE_MS = 100;
/** A replay that has not moved for this long says why. */
const HELD_BACK_MS = 2000;

export function configure(command: Command): void {
  addDomainOptions(command).argument("<file>", "an MCAP file", notBlank);
  addTopicsArgument(command)
    .option("--rate <factor>", "play this many times as fast", parseRate, 1)
    .option("--loop", "start again at the end, until Ctrl-C")
    .addHelpText(
      "after",
      "\nExamples:\n  dcps replay incident.mcap\n  dcps replay incident.mcap Readings --rate 0.5 --loop",
    )
    .action(run);
}

function parseRate(text: string): number {
  if (/^\s*\d*\.?\d+\s*$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Give a number above 0, such as 2 or 0.5.");
}

async function run(path: string, topics: string[], flags: Flags): Promise<void> {
  const input = new McapInput(path);
  const status = await stat(path).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ENOENT" ? input.failure("does not exist.") : error;
  });
  if (!status.isFile()) throw input.failure("is not a file. For a folder of ros2 bag, give the .mcap file in it.");
  const selection = new TopicSelection(topics);
  const catalog = new ChannelCatalog(input);
  await checkTopics(input, catalog, selection);
  const network = flagsForTopics(flags, topics);
  await withParticipant(network, "dcps replay", async (participant, stop) => {
    const domain = new ReplayDomain(participant, network, stop);
    await domain.discover();
    const totals: ReplayTotals = { samples: 0, unreadable: 0, hadReader: false, nextDueAt: performance.now() };
    const progress = showProgress(() => describeProgress(totals, input.position / status.size));
    try {
      do {
        await new Player({ input, catalog, selection, domain, totals, rate: flags.rate }, stop).play();
        if (flags.loop) await sleep(LOOP_PAUSE_MS, undefined, { signal: stop });
      } while (flags.loop);
    } catch (error) {
      // Ctrl-C deletes the writers, which fails a write that was blocked.
      if (!stop.aborted) throw error;
      if (!flags.loop) stop.throwIfAborted();
    } finally {
      progress.stop();
      await domain.close();
      report(input, totals);
    }
  });
}

/** Reads as far as it takes to meet each of the chosen topics, and throws if the file lacks one. */
async function checkTopics(input: McapInput, catalog: ChannelCatalog, selection: TopicSelection): Promise<void> {
  const names = new Set<string>();
  for await (const records of input.batches()) {
    for (const record of records) {
      const writer = catalog.note(record);
      if (writer) {
        names.add(channelNameOf(writer.topicName, writer.typeName));
        selection.markSeen(writer.topicName);
      } else if (record.type === "Message" && names.size > 0 && selection.unseen.length === 0) {
        return;
      }
    }
  }
  const [missing] = selection.unseen;
  const listed = [...names];
  if (listed.length === 0 || missing === undefined) throw input.failure("has no samples that can be replayed.");
  const nearest = nearestName(missing, listed);
  const hint = nearest ? `Did you mean ${JSON.stringify(nearest)}?` : `It has ${JSON.stringify(listed).slice(1, -1)}.`;
  throw input.failure(`has no topic ${JSON.stringify(missing)}. ${hint}`);
}

function describeProgress({ samples, nextDueAt }: ReplayTotals, fraction: number): string {
  const isHeldBack = performance.now() - nextDueAt > HELD_BACK_MS;
  const cause = isHeldBack ? " Waiting for a reader that is full, or does not answer." : "";
  return `so far, ${plural(samples, "sample")}, with ${Math.floor(100 * fraction)}% of the file read.${cause}`;
}

function report(input: McapInput, { samples, unreadable, hadReader }: ReplayTotals): void {
  if (input.isTruncated)
    printMessage(`${input.path} is cut short, as when its recorder is killed. It was played up to the cut.`);
  printMessage(`replayed ${plural(samples, "sample")}.`);
  if (samples > 0 && !hadReader)
    printMessage("no reader matched. Start the readers first, or give --loop and run dcps why meanwhile.");
  if (unreadable === 0) return;
  printMessage(`left out ${plural(unreadable, "sample")} that did not fit the recorded type.`);
  process.exitCode = EXIT_FAILURE;
}
