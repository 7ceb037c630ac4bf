import { type Token, tokenAt, tokenize } from "../preprocess/tokens.js";
import { SourceFile, type Span } from "../source-file.js";

/** The tokens of `idl`, which stands for what is written at `at`. The first has `comments` as its documentation. */
export function idlAt(at: Span, idl: string, comments: readonly string[] = []): Token[] {
  const tokens = tokenize(new SourceFile("", idl)).map(({ tokenType, image }) => tokenAt(at, tokenType, image));
  if (tokens[0]) tokens[0].doc = comments.join("\n").trim() || undefined;
  return tokens;
}

/** A scoped name from the top. Each part has the underscore that keeps IDL from taking it for a keyword. */
export function escapedName(...parts: readonly string[]): string {
  return parts.map((part) => `::_${part}`).join("");
}

export function inModules(at: Span, modules: readonly string[], tokens: readonly Token[]): Token[] {
  const opening = modules.map((name) => `module _${name} {`).join(" ");
  return [...idlAt(at, opening), ...tokens, ...idlAt(at, "};".repeat(modules.length))];
}
