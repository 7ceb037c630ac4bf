import { type DiagnosticOrigin, publishWarning } from "../../base/diagnostics.js";
import { escapeControls } from "../../base/escape.js";

const MAX_WARNINGS = 1000;

/** Emits each of a participant's warnings once. They may quote a peer, so control characters are escaped. */
export class Warnings {
  readonly #emitted = new Set<string>();

  emit(origin: DiagnosticOrigin, message: string, detail?: string): void {
    if (this.#emitted.has(message) || this.#emitted.size >= MAX_WARNINGS) return;
    this.#emitted.add(message);
    const warning = { ...origin, message: escapeControls(message), detail: detail && escapeControls(detail) };
    process.emitWarning(warning.message, { type: "DdsWarning", detail: warning.detail });
    publishWarning(warning);
  }
}
