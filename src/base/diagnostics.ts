import { type Channel, channel } from "node:diagnostics_channel";
import { queueMicrotask } from "./real-timers.js";

/** The participant that a message of a diagnostics channel comes from. */
export interface DiagnosticOrigin {
  readonly domain: number;
  /** What its `get_guid()` gives. */
  readonly participant: string;
}

/** A message of the channel `dcps:warning`. A warning about a file comes from no participant. */
export interface WarningMessage extends Partial<DiagnosticOrigin> {
  readonly message: string;
  readonly detail: string | undefined;
}

const warnings = channel("dcps:warning");

/** Subscribers are called after the current turn, so that one which uses the participant finds it consistent. */
export function publishSoon(target: Channel, message: object): void {
  queueMicrotask(() => target.publish(message));
}

export function publishWarning(warning: WarningMessage): void {
  if (warnings.hasSubscribers) publishSoon(warnings, warning);
}

/** Emits and publishes a `DdsWarning` that comes from no participant. */
export function warnProcess(message: string): void {
  process.emitWarning(message, "DdsWarning");
  publishWarning({ message, detail: undefined });
}
