export { type CompileResult, compile, type Output } from "./compile.js";
export { type Diagnostic, formatDiagnostic } from "./diagnostics.js";
export { loadTypes } from "./load-types.js";
export type { CompileOptions, IdlSource } from "./options.js";
export { printIdl } from "./print-idl.js";
