import { createRequire } from "node:module";
import { join } from "node:path";

// The package's entry point loads over 600 modules of lodash-es, which takes longer than most compilations.
// It also publishes the same code as one file, `lib/chevrotain.mjs`, beside the entry point's `lib/src`.
const require = createRequire(import.meta.url);
const library: typeof import("chevrotain") = require(join(require.resolve("chevrotain"), "../../chevrotain.mjs"));

export const { createToken, EmbeddedActionsParser, EOF, isRecognitionException, Lexer, tokenLabel, tokenMatcher } =
  library;
