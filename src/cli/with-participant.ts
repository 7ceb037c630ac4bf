import { once } from "node:events";
import { plural } from "../base/plural.js";
import type { DomainParticipant } from "../index.js";
import { EXIT_FAILURE } from "./command-failure.js";
import type { DomainFlags } from "./domain-options.js";
import type { JoinOptions } from "./join-domain.js";
import { printMessage } from "./output.js";

/** What a shell reports for a program that Ctrl-C ended. */
const EXIT_INTERRUPTED = 130;
/** A signal that is repeated within this time counts once. `timeout` sends it to the command and then to its group. */
const REPEATED_SIGNAL_MS = 250;

export async function untilStopped(stop: AbortSignal): Promise<void> {
  if (!stop.aborted) await once(stop, "abort");
}

/** Rethrows any error but that of a wait which `stop` aborted. It is for commands whose usual end is Ctrl-C. */
export function ignoreAbort(error: unknown): void {
  if ((error as Error).name !== "AbortError") throw error;
}

/** A later signal has its default effect, and ends the process. */
function onFirstSignal(signal: string, handle: () => void): void {
  const listener = () => {
    setTimeout(() => process.off(signal, listener), REPEATED_SIGNAL_MS).unref();
    handle();
  };
  process.on(signal, listener);
}

/**
 * Joins the domain as `name`, runs `work`, and closes the participant however that ends. `stop` aborts on
 * Ctrl-C, on SIGTERM and when the output is closed. `work` should then return, or reject if it had not finished. A
 * second Ctrl-C ends the process at once. Samples that are undelivered at the end make the command fail.
 */
export async function withParticipant(
  flags: DomainFlags,
  name: string,
  work: (participant: DomainParticipant, stop: AbortSignal) => Promise<void>,
  options: JoinOptions = {},
): Promise<void> {
  const controller = new AbortController();
  const stop = () => controller.abort();
  for (const signal of ["SIGINT", "SIGTERM"]) onFirstSignal(signal, stop);
  process.stdout.on("error", stop);
  // Warnings quote names from the network, which Node would print as they are.
  process.removeAllListeners("warning").on("warning", ({ message }) => printMessage(message));
  const { joinDomain } = await import("./join-domain.js");
  const participant = await joinDomain(flags, name, options);
  try {
    await work(participant, controller.signal);
  } catch (error) {
    ignoreAbort(error);
    process.exitCode = EXIT_INTERRUPTED;
  } finally {
    await closeParticipant(participant);
  }
}

/** Samples that are undelivered make the command fail. */
export async function closeParticipant(participant: DomainParticipant): Promise<void> {
  const { undelivered } = await participant.close();
  if (undelivered === 0) return;
  printMessage(`${plural(undelivered, "sample")} did not reach every reliable reader, or storage.`);
  process.exitCode ??= EXIT_FAILURE;
}

/** `withParticipant` for a command that only watches: writers neither wait for its readers nor count them. */
export function withObserver(
  flags: DomainFlags,
  name: string,
  work: (participant: DomainParticipant, stop: AbortSignal) => Promise<void>,
): Promise<void> {
  return withParticipant(flags, name, (participant, stop) => {
    participant.context.isObserver = true;
    participant.context.discovery.expectMissingLinks();
    return work(participant, stop);
  });
}
