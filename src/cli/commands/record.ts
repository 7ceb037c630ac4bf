import { once } from "node:events";
import { createWriteStream, type WriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import { type Command, InvalidArgumentError } from "commander";
import { plural } from "../../base/plural.js";
import { CommandFailure, EXIT_FAILURE } from "../command-failure.js";
import { addDomainOptions, type DomainFlags } from "../domain-options.js";
import { DomainSnapshot } from "../domain-snapshot.js";
import { explainAbsence, explainEmptyDomain } from "../explain-absence.js";
import { notBlank, parseSeconds } from "../option-values.js";
import { printMessage } from "../output.js";
import { McapOutput } from "../recording/mcap-output.js";
import { showProgress } from "../recording/progress.js";
import { addTopicsArgument, flagsForTopics } from "../recording/topic-selection.js";
import { untilStopped, withObserver } from "../with-participant.js";
import { DomainRecorder } from "./record/domain-recorder.js";
import { RecordingLog } from "./record/recording-log.js";

interface Flags extends DomainFlags {
  readonly duration?: number;
}

/** A recording that is killed loses what came in this time, and what the system had not yet taken. */
const FLUSH_INTERVAL_MS = 200;
const NOTICE_AFTER_MS = 2000;

export function configure(command: Command): void {
  addDomainOptions(command).argument("<file>", "the MCAP file to create", notBlank);
  addTopicsArgument(command)
    .option("--duration <seconds>", "end after this long (default: at Ctrl-C)", parseDuration)
    .addHelpText(
      "after",
      "\nThe exit code is 1 if samples were dropped or lost.\n" +
        "\nExamples:\n  dcps record incident.mcap\n  dcps record boiler.mcap Readings /chatter --duration 60",
    )
    .action(run);
}

function parseDuration(text: string): number {
  const seconds = parseSeconds(text);
  if (seconds === 0) throw new InvalidArgumentError("Give more than 0 seconds.");
  return seconds;
}

async function run(path: string, topics: string[], flags: Flags): Promise<void> {
  const file = await createFile(path);
  const network = flagsForTopics(flags, topics);
  let isWorthKeeping = false;
  try {
    await withObserver(network, "dcps record", async (participant, stop) => {
      // A recording that throws keeps its file.
      isWorthKeeping = true;
      isWorthKeeping = await record(new DomainSnapshot(participant), file, topics, flags, stop);
    });
  } finally {
    // Such a file would only be in the way of the next attempt.
    if (!isWorthKeeping) await rm(path, { force: true });
  }
}

async function createFile(path: string): Promise<WriteStream> {
  const file = createWriteStream(path, { flags: "wx", flush: true });
  await once(file, "open").catch(({ code, message }: NodeJS.ErrnoException) => {
    if (code === "EEXIST") throw new CommandFailure(`${path} exists already. Give another name, or remove it.`);
    throw new CommandFailure(`cannot create ${path}: ${message}`);
  });
  return file;
}

/** Resolves to false if the file failed before it had a sample. */
async function record(
  snapshot: DomainSnapshot,
  file: WriteStream,
  topics: readonly string[],
  { duration }: Flags,
  stop: AbortSignal,
): Promise<boolean> {
  const { version } = require("../../../package.json");
  const ended = new AbortController();
  file.on("error", () => ended.abort());
  const output = new McapOutput(file, `dcps ${version}`);
  const log = new RecordingLog(output, snapshot.participant.context.reactor);
  const recorder = new DomainRecorder(snapshot, topics, log);
  // A recording often runs in a remote shell, whose connection may drop.
  deferHangUp(() => ended.abort());
  process.on("SIGCONT", () => recorder.unseenEndings.onContinued());
  printMessage(`recording to ${file.path}.${duration ? "" : " Ctrl-C ends it."}`);
  const progress = showProgress(() => `so far, ${[describeRecorded(log, file), ...log.describeMissed()].join("; ")}.`);
  const timers = [
    setInterval(() => output.flush(), FLUSH_INTERVAL_MS),
    setTimeout(() => explainSilence(snapshot, recorder), NOTICE_AFTER_MS),
    duration && setTimeout(() => ended.abort(), duration * 1000),
  ];
  await untilStopped(AbortSignal.any([stop, ended.signal]));
  progress.stop();
  for (const timer of timers) clearTimeout(timer);
  await recorder.close();
  return reportEnd(recorder, log, file, await log.end());
}

function describeRecorded({ sampleCount, topics }: RecordingLog, { bytesWritten }: WriteStream): string {
  return `${plural(sampleCount, "sample")} of ${plural(topics.size, "topic")}, ${(bytesWritten / 1e6).toFixed(1)} MB`;
}

/** Prints what was recorded and what was missed, and sets the exit code. Returns whether the file is worth keeping. */
function reportEnd(
  recorder: DomainRecorder,
  log: RecordingLog,
  file: WriteStream,
  failure: Error | undefined,
): boolean {
  for (const name of recorder.absentTopics) printMessage(`no writer of ${JSON.stringify(name)} was seen.`);
  const isWorthKeeping = !failure || log.sampleCount > 0;
  if (isWorthKeeping) printMessage(`recorded ${describeRecorded(log, file)}.`);
  const outcome = isWorthKeeping ? "What it has so far can be replayed." : "It had no sample, and is removed.";
  if (failure) printMessage(`cannot write ${file.path}: ${failure.message}. ${outcome}`);
  const missed = log.describeMissed();
  if (missed.length > 0) printMessage(`in all, ${missed.join("; ")}.`);
  const { topics: unsure } = recorder.unseenEndings;
  for (const name of unsure)
    printMessage(
      `a writer of ${JSON.stringify(name)} ended while the recorder was stopped. Its last samples may be missing.`,
    );
  if (failure || missed.length > 0 || unsure.size > 0) process.exitCode = EXIT_FAILURE;
  return isWorthKeeping;
}

/** The process still ends by the signal, since Node aborts in an ordinary exit if its terminal has gone. */
function deferHangUp(finish: () => void): void {
  process.on("SIGHUP", () => {
    finish();
    process.once("exit", () => process.removeAllListeners("SIGHUP").kill(process.pid, "SIGHUP"));
  });
}

function explainSilence(snapshot: DomainSnapshot, { absentTopics }: DomainRecorder): void {
  if (snapshot.participants.size === 0) printMessage(`waiting. ${explainEmptyDomain(snapshot.participant).join(" ")}`);
  else for (const name of absentTopics) printMessage(`waiting. ${explainAbsence(snapshot, "writer", name)}`);
}
