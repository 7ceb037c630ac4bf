import { type Channel, channel } from "node:diagnostics_channel";
import { escapeControls } from "./escape.js";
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

/** Emits a `DdsWarning`. It may quote a peer or a file, so control characters are escaped. */
export function emitWarning(text: string, detailText?: string, origin?: DiagnosticOrigin): void {
  const [message, detail] = [escapeControls(text), detailText && escapeControls(detailText)];
  process.emitWarning(message, { type: "DdsWarning", detail });
  if (warnings.hasSubscribers) publishSoon(warnings, { ...origin, message, detail } satisfies WarningMessage);
}
