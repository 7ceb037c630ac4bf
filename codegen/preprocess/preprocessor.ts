import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { type Diagnostics, quote } from "../diagnostics.js";
import { LIMITS } from "../limits.js";
import { intendedKeyPragma } from "../near-misses.js";
import type { CompileOptions } from "../options.js";
import { actionWrappers } from "../ros/action-wrappers.js";
import { type InterfaceName, interfaceIncludedAs, interfaceKindOf, spellInterface } from "../ros/interface-name.js";
import { type IncludeMessage, InterfaceTranslator } from "../ros/interface-translator.js";
import type { RosPackages } from "../ros/packages.js";
import { SourceFile, type SourceFiles, type Span } from "../source-file.js";
import { evaluateCondition } from "./condition.js";
import { Macros, spell } from "./macros.js";
import { CommentAnnotation, Identifier, Pragma, type Token, tokenAt, tokenize } from "./tokens.js";

export interface Inclusion {
  readonly file: SourceFile;
  /** As written, with forward slashes. */
  readonly path: string;
  /** Found beside the including file, rather than in an include directory. */
  readonly beside: boolean;
}

/** One file with everything that it includes. */
export interface Preprocessed {
  readonly root: SourceFile;
  readonly tokens: readonly Token[];
  /** What each file includes. A file comes after those that it includes, so the root is last. */
  readonly includes: ReadonlyMap<SourceFile, readonly Inclusion[]>;
  /** An include could not be read, so unknown names are to be expected. */
  readonly incomplete: boolean;
}

interface Conditional {
  readonly at: Token;
  active: boolean;
  /** No later branch can be taken. */
  decided: boolean;
  sawElse: boolean;
}

interface Reading {
  readonly words: ReadonlySet<string>;
  /** The definitions of those of its words that were macros at its end. */
  readonly macros: string;
  /** The innermost `{` around it. */
  readonly brace: number | undefined;
}

const CONDITIONALS = ["if", "ifdef", "ifndef", "elif", "else", "endif"];
const DIRECTIVES = [...CONDITIONALS, "include", "define", "undef", "pragma", "error", "warning", "line"];
const KEY_PRAGMAS = ["keylist", "DCPS_DATA_KEY", "DCPS_DATA_TYPE"];
const HARMLESS_PRAGMAS = ["prefix", "version", "ID"];
const tokenCache = new WeakMap<SourceFile, Token[]>();

export function preprocess(
  root: SourceFile,
  files: SourceFiles,
  packages: RosPackages,
  options: CompileOptions,
  diagnostics: Diagnostics,
): Preprocessed {
  const preprocessor = new Preprocessor(files, packages, options, diagnostics);
  preprocessor.read(root);
  const { tokens, includes, incomplete } = preprocessor;
  return { root, tokens, includes, incomplete };
}

class Preprocessor {
  readonly tokens: Token[] = [];
  readonly includes = new Map<SourceFile, Inclusion[]>();
  incomplete = false;
  readonly #files: SourceFiles;
  readonly #packages: RosPackages;
  readonly #options: CompileOptions;
  readonly #diagnostics: Diagnostics;
  readonly #macros: Macros;
  readonly #open: SourceFile[] = [];
  readonly #once = new Set<SourceFile>();
  /** The include guard of each file that has one. While that macro is defined, the file need not be read again. */
  readonly #guards = new Map<SourceFile, string>();
  /** Under `--lenient`, how each file was last read. */
  readonly #readings = new Map<SourceFile, Reading>();
  /** The index in `tokens` of each `{` that is not yet closed. */
  readonly #openBraces: number[] = [];
  #included = 0;
  #scanned = 0;

  constructor(files: SourceFiles, packages: RosPackages, options: CompileOptions, diagnostics: Diagnostics) {
    this.#files = files;
    this.#packages = packages;
    this.#options = options;
    this.#diagnostics = diagnostics;
    this.#macros = new Macros(diagnostics);
    for (const [name, value] of Object.entries(options.defines ?? {})) {
      const file = new SourceFile("(command line)", `${name} ${value}`);
      const [first, ...rest] = tokenize(file);
      if (this.#macroName(first ?? tokenAt({ file, start: 0, end: 0 }, Pragma, ""), first))
        this.#macros.define(first as Token, rest);
    }
  }

  read(file: SourceFile): void {
    const inclusions: Inclusion[] = [];
    const includeMessage: IncludeMessage = (name, at) => this.#includeMessage(name, at, inclusions);
    if (this.#options.ros) this.#once.add(file);
    this.#open.push(file);
    if (this.#options.ros && interfaceKindOf(file.name)) this.#readInterface(file, includeMessage);
    else this.#readIdl(file, inclusions);
    if (this.#options.ros) this.#append(file, actionWrappers(file, this.tokens, includeMessage));
    this.#open.pop();
    if (!this.#open.includes(file)) this.includes.set(file, [...(this.includes.get(file) ?? []), ...inclusions]);
  }

  #readInterface(file: SourceFile, includeMessage: IncludeMessage): void {
    const name = this.#packages.nameOf(file);
    if (name) this.#append(file, new InterfaceTranslator(name, includeMessage, this.#diagnostics).translate(file));
    else this.incomplete = true;
  }

  /** Adds tokens to which no macro applies. */
  #append(file: SourceFile, tokens: readonly Token[]): void {
    this.#count(file, tokens.length);
    for (const token of tokens) this.tokens.push(token);
  }

  #includeMessage(name: InterfaceName, at: Span, inclusions: Inclusion[]): boolean {
    const file = this.#packages.find(name, at);
    if (file) this.#enter({ file, path: `${spellInterface(name)}.idl`, beside: false }, at, inclusions);
    else
      this.#diagnostics.error(
        at,
        "unknown-type",
        `cannot find ${spellInterface(name)}`,
        this.#packages.remedyFor(name),
      );
    return file !== undefined;
  }

  #readIdl(file: SourceFile, inclusions: Inclusion[]): void {
    const tokens = tokenCache.get(file) ?? tokenize(file);
    tokenCache.set(file, tokens);
    this.#count(file, tokens.length);
    const conditionals: Conditional[] = [];
    const isDirective = (token: Token | undefined) => token?.image === "#" && token.startsLine;
    let guard = tokens[1]?.image === "ifndef" ? tokens[2]?.image : undefined;
    for (let start = 0, end = 1; start < tokens.length; start = end++) {
      const directive = isDirective(tokens[start]);
      while (end < tokens.length && !(directive ? tokens[end]?.startsLine : isDirective(tokens[end]))) end++;
      const run = tokens.slice(start, end);
      const active = conditionals.at(-1)?.active ?? true;
      const [, name, ...rest] = directive ? run.filter((token) => token.tokenType !== CommentAnnotation) : [];
      if (directive && active) this.#refuseKeyComment(run);
      if (!directive && active) this.#emit(file, run);
      else if (name && CONDITIONALS.includes(name.image)) this.#branch(name, rest, conditionals);
      else if (name && active) this.#perform(name, rest, inclusions);
      // The first `#ifndef` is an include guard only if it encloses the whole file, and has no other branch.
      const endsEarly = conditionals.length === 0 && end < tokens.length;
      const hasOtherBranch = conditionals.length === 1 && /^el/.test(name?.image ?? "");
      if (endsEarly || hasOtherBranch) guard = undefined;
    }
    for (const { at } of conditionals)
      this.#diagnostics.error(at, "directive", `#${at.image} is not closed`, "Add #endif.");
    if (guard) this.#guards.set(file, guard);
    if (this.#options.lenient && !this.#macros.has(guard ?? "")) {
      const words = new Set(tokens.map(({ image }) => image));
      this.#readings.set(file, { words, macros: this.#macros.definitionsOf(words), brace: this.#openBraces.at(-1) });
    }
  }

  /** Refuses `//@key` in a `#define`. Comments are not part of a macro, so the key would be lost. */
  #refuseKeyComment(directive: readonly Token[]): void {
    const comment = directive.find(({ tokenType, image }) => tokenType === CommentAnnotation && /@key/i.test(image));
    if (!comment || directive[1]?.image !== "define") return;
    const message = `${quote(comment.image)} is not part of the macro`;
    this.#diagnostics.error(comment, "key", message, "Write @key before the member.");
  }

  #count(file: SourceFile, tokens: number): void {
    this.#scanned += tokens;
    if (this.#scanned <= LIMITS.tokens) return;
    this.#diagnostics.fatal(file.name, `the input has more than ${LIMITS.tokens} tokens`, "Compile it in parts.");
  }

  #emit(file: SourceFile, run: readonly Token[]): void {
    const expanded = this.#macros.expand(run);
    this.#count(file, expanded.length - run.length);
    for (const token of expanded) {
      if (token.image === "{") this.#openBraces.push(this.tokens.length);
      else if (token.image === "}") this.#openBraces.pop();
      this.tokens.push(token);
    }
  }

  /** Whether `--lenient` leaves a file out. One that is included in another module, or with other macros, is no repeat. */
  #isRepeat(file: SourceFile): boolean {
    if (!this.#options.lenient) return false;
    const earlier = this.#readings.get(file);
    if (!earlier) return this.#open.includes(file);
    return earlier.brace === this.#openBraces.at(-1) && earlier.macros === this.#macros.definitionsOf(earlier.words);
  }

  #macroName(directive: Token, name: Token | undefined): string | undefined {
    if (name?.tokenType === Identifier) return name.image;
    return this.#diagnostics.error(
      name ?? directive,
      "directive",
      "expected a macro's name",
      "Start it with a letter or '_'.",
    );
  }

  #branch(directive: Token, rest: readonly Token[], conditionals: Conditional[]): void {
    const kind = directive.image;
    if (kind.startsWith("if")) {
      conditionals.push({
        at: directive,
        active: false,
        decided: conditionals.at(-1)?.active === false,
        sawElse: false,
      });
    }
    const current = conditionals.at(-1);
    if (!current || (current.sawElse && kind !== "endif")) {
      const message = `#${kind} ${current ? "follows #else" : "has no #if"}`;
      this.#diagnostics.error(directive, "directive", message, "Remove it, or add the #if that it belongs to.");
    } else if (kind === "endif") conditionals.pop();
    else {
      current.sawElse = kind === "else";
      current.active = !current.decided && this.#test(directive, rest);
      current.decided ||= current.active;
    }
  }

  #test(directive: Token, rest: readonly Token[]): boolean {
    if (directive.image === "else") return true;
    if (!directive.image.endsWith("def")) return evaluateCondition(directive, rest, this.#macros, this.#diagnostics);
    return this.#macros.has(this.#macroName(directive, rest[0]) ?? "") === (directive.image === "ifdef");
  }

  #perform(directive: Token, rest: readonly Token[], inclusions: Inclusion[]): void {
    const diagnostics = this.#diagnostics;
    switch (directive.image) {
      case "include":
        this.#include(directive, rest, inclusions);
        break;
      case "define":
        if (this.#macroName(directive, rest[0])) this.#macros.define(rest[0] as Token, rest.slice(1));
        break;
      case "undef":
        this.#macros.remove(this.#macroName(directive, rest[0]) ?? "");
        break;
      case "pragma":
        if (rest[0]) this.#pragma(rest[0], rest.slice(1));
        break;
      case "error":
        diagnostics.error(directive, "directive", `#error ${spell(rest)}`, "Check the macros given with -D.");
        break;
      case "warning":
        diagnostics.warning(directive, "directive", `#warning ${spell(rest)}`, "Check the macros given with -D.");
        break;
      default: {
        // Line marks, which another preprocessor leaves, are passed over: messages point into the file that was read.
        if (/^(line|\d+)$/.test(directive.image)) break;
        const help = diagnostics.suggest(directive.image, DIRECTIVES, "Comments start with // in IDL.");
        diagnostics.error(directive, "directive", `unknown directive ${quote(`#${directive.image}`)}`, help);
      }
    }
  }

  #pragma(name: Token, rest: readonly Token[]): void {
    const keyPragma = KEY_PRAGMAS.find((known) => known.toLowerCase() === name.image.toLowerCase());
    if (name.image === "once") this.#once.add(name.file);
    else if (keyPragma) {
      const line = { ...name, end: rest.at(-1)?.end ?? name.end };
      this.tokens.push({ ...tokenAt(line, Pragma, keyPragma, true), text: spell(rest) });
    } else if (!HARMLESS_PRAGMAS.includes(name.image)) {
      this.#reportUnknownPragma(name);
    }
  }

  #reportUnknownPragma(name: Token): void {
    const [pragma, intended] = [`the pragma ${quote(name.image)}`, intendedKeyPragma(name.image)];
    if (intended) this.#diagnostics.error(name, "key", `${pragma} is unknown`, `Did you mean ${quote(intended)}?`);
    else
      this.#diagnostics.warning(
        name,
        "unknown-pragma",
        `${pragma} is ignored`,
        "Remove it, unless another compiler needs it.",
      );
  }

  #include(directive: Token, rest: readonly Token[], inclusions: Inclusion[]): void {
    const inclusion = this.#find(directive, rest);
    if (inclusion) this.#enter(inclusion, directive, inclusions);
    else this.incomplete = true;
  }

  #enter(inclusion: Inclusion, directive: Span, inclusions: Inclusion[]): void {
    const { file } = inclusion;
    inclusions.push(inclusion);
    if (this.#once.has(file) || this.#macros.has(this.#guards.get(file) ?? "") || this.#isRepeat(file)) return;
    const once = this.#options.lenient ? "" : " --lenient includes each file once.";
    if (this.#open.indexOf(file) !== this.#open.lastIndexOf(file)) {
      this.#diagnostics.fatal(
        directive,
        `${file.name} includes itself`,
        `Add an include guard or #pragma once.${once}`,
      );
    }
    if (this.#open.length > LIMITS.nesting || ++this.#included > LIMITS.includes) {
      const message = `includes are nested more than ${LIMITS.nesting} deep, or number more than ${LIMITS.includes}`;
      this.#diagnostics.fatal(directive, message, `Add include guards, or include less.${once}`);
    }
    this.read(file);
  }

  #find(directive: Token, rest: readonly Token[]): Inclusion | undefined {
    // A macro's tokens all have the place of its use, which `spell` would take for spaces between them.
    const expanded = rest[0]?.tokenType === Identifier ? this.#macros.expand(rest) : undefined;
    const written = expanded?.map(({ image }) => image).join("") ?? spell(rest);
    const [, quoted, bracketed] = /^(?:"([^"]+)"|<([^>]+)>);?$/.exec(written) ?? [];
    const path = (quoted ?? bracketed?.trim())?.replace(/\\+/g, "/");
    const at = { ...(rest[0] ?? directive), end: (rest.at(-1) ?? directive).end };
    if (path === undefined)
      return this.#diagnostics.error(at, "directive", "expected a file's name", 'Write #include "name.idl".');
    const here = dirname(directive.file.name);
    const others = this.#options.includeDirs ?? [];
    const directories = quoted ? [here, ...others] : [...others, here];
    for (const directory of directories) {
      const candidate = isAbsolute(path) ? path : join(directory, path);
      if (!this.#files.exists(candidate)) continue;
      const file = this.#files.read(candidate, at);
      return file && { file, path, beside: directory === here };
    }
    const name = this.#options.ros ? interfaceIncludedAs(path) : undefined;
    const file = name && this.#packages.find(name, at);
    if (file) return { file, path, beside: false };
    let above = resolve(here);
    while (dirname(above) !== above && !this.#files.exists(join(above, path))) above = dirname(above);
    const remedy = dirname(above) === above ? "Name its directory with -I." : `Add -I ${relative("", above) || "."}`;
    const help = `Looked in ${[...new Set(directories)].map(quote).join(", ")}. ${remedy}`;
    return this.#diagnostics.error(at, "missing-include", `cannot find ${quote(path)}`, help);
  }
}
