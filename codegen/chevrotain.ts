import { loadChevrotain } from "../src/base/parser-library.js";

export const { createToken, EmbeddedActionsParser, EOF, isRecognitionException, Lexer, tokenLabel, tokenMatcher } =
  loadChevrotain();
