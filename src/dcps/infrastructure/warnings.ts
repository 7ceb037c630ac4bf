import { type DiagnosticOrigin, emitWarning } from "../../base/diagnostics.js";

const MAX_WARNINGS = 1000;

/** Emits each of a participant's warnings once. */
export class Warnings {
  readonly #emitted = new Set<string>();

  emit(origin: DiagnosticOrigin, message: string, detail?: string): void {
    if (this.#emitted.has(message) || this.#emitted.size >= MAX_WARNINGS) return;
    this.#emitted.add(message);
    emitWarning(message, detail, origin);
  }
}
