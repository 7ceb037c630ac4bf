// The IDL compiler. A file passes through preprocess/ (tokens), parse/ (a syntax tree), resolve/ (the type model of
// src/cdr/type-model.ts) and emit/ (a module). The serializers in that module come from src/cdr/compile.
// ros/ turns the interface files of ROS 2 into the tokens of IDL.
export { type CompileResult, compile, type Output } from "./compile.js";
export { type Diagnostic, formatDiagnostic } from "./diagnostics.js";
export { loadTypes } from "./load-types.js";
export type { CompileOptions, IdlSource } from "./options.js";
export { printIdl } from "./print-idl.js";
