import { DdsError, RETCODE_BAD_PARAMETER } from "../src/base/errors.js";
import { rosDistro } from "../src/base/ros-distro.js";
import { nearestName } from "../src/base/spelling.js";
import { describeValue } from "../src/cdr/describe.js";
import { CompilationAborted, type Diagnostic, Diagnostics } from "./diagnostics.js";
import { CompilationUnit } from "./emit/compilation-unit.js";
import { Inputs } from "./inputs.js";
import { chooseModules } from "./modules.js";
import type { CompileOptions, IdlSource } from "./options.js";
import { parse } from "./parse/parser.js";
import { preprocess } from "./preprocess/preprocessor.js";
import { resolve } from "./resolve/resolver.js";
import { interfaceKindOf } from "./ros/interface-name.js";
import { RosPackages } from "./ros/packages.js";
import { type SourceFile, SourceFiles } from "./source-file.js";

const FLAG = ["true or false", (value: unknown) => typeof value === "boolean"] as const;
const OPTIONS: Readonly<Record<keyof CompileOptions, readonly [expected: string, fits: (value: unknown) => boolean]>> =
  {
    includeDirs: [
      "an array of paths",
      (value) => Array.isArray(value) && value.every((each) => typeof each === "string"),
    ],
    defines: [
      "an object of macros by name, each a string or a number",
      (value) =>
        isPlainObject(value) && Object.values(value).every((each) => ["string", "number"].includes(typeof each)),
    ],
    target: ['"ts", "js" or "cjs"', (value) => value === "ts" || value === "js" || value === "cjs"],
    defaultExtensibility: ['"final" or "appendable"', (value) => value === "final" || value === "appendable"],
    ros: FLAG,
    strict: FLAG,
    lenient: FLAG,
  };

function isPlainObject(value: unknown): value is object {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function checkOptions(options: CompileOptions): void {
  if (!isPlainObject(options)) {
    const remedy = "Give an object such as { includeDirs: [path] }.";
    throw new DdsError(RETCODE_BAD_PARAMETER, `The compiler's options are ${describeValue(options)}. ${remedy}`);
  }
  for (const [name, value] of Object.entries(options)) {
    const known = Object.keys(OPTIONS);
    if (!known.includes(name)) {
      const nearest = nearestName(name, known);
      const remedy = nearest ? `Did you mean ${nearest}?` : `The options are ${known.join(", ")}.`;
      throw new DdsError(RETCODE_BAD_PARAMETER, `The compiler has no option ${describeValue(name)}. ${remedy}`);
    }
    const [expected, fits] = OPTIONS[name as keyof CompileOptions];
    if (value === undefined || fits(value)) continue;
    throw new DdsError(
      RETCODE_BAD_PARAMETER,
      `The option ${name} is ${describeValue(value)}, but must be ${expected}.`,
    );
  }
}

/** The errors of a file that relies on what its includer has declared. */
const LACKS_CONTEXT = ["unknown-name", "incomplete-type"];

/** Preprocesses, parses and resolves each source on its own, as a C compiler does. */
export class FrontEnd {
  /** One for each source that could be compiled on its own, in the order given. */
  readonly units: CompilationUnit[] = [];
  /** The unit from which each file's module is generated. It is empty if a unit has an error. */
  modules: ReadonlyMap<SourceFile, CompilationUnit> = new Map();
  readonly diagnostics: Diagnostics;
  readonly files: SourceFiles;
  readonly inputs: Inputs;
  readonly packages: RosPackages;
  readonly #options: CompileOptions;

  constructor(sources: readonly IdlSource[], options: CompileOptions, distro = rosDistro()) {
    checkOptions(options);
    this.diagnostics = new Diagnostics(options);
    this.files = new SourceFiles(this.diagnostics);
    this.inputs = new Inputs(this.files, this.diagnostics, options.ros);
    for (const source of sources) this.attempt(() => this.inputs.add(source));
    const includeDirs = [...(options.includeDirs ?? []), ...this.inputs.folders];
    this.#options = { ...options, includeDirs };
    this.packages = new RosPackages(this.inputs.roots, includeDirs, distro, this.files, this.diagnostics);
    const fragments = [...this.inputs.roots].filter((root) => !this.#compileAlone(root));
    const included = new Set(this.units.flatMap(({ includes }) => [...includes.keys()]));
    for (const root of fragments) if (!included.has(root)) this.#compile(root);
    if (this.diagnostics.failed) return;
    this.attempt(() => {
      this.modules = chooseModules(this.units, this.diagnostics);
    });
  }

  #compile(root: SourceFile): void {
    const { diagnostics } = this;
    const options = interfaceKindOf(root.name) ? { ...this.#options, ros: true } : this.#options;
    this.attempt(() => {
      const preprocessed = preprocess(root, this.files, this.packages, options, diagnostics);
      const specification = parse(preprocessed.tokens, options, diagnostics);
      const resolved = resolve(preprocessed, specification, options, diagnostics);
      this.units.push(new CompilationUnit(preprocessed, resolved));
    });
  }

  /** Compiles a file, unless all it lacks is declarations, which another source that includes it may have. */
  #compileAlone(root: SourceFile): boolean {
    const { diagnostics } = this;
    const before = diagnostics.all.length;
    this.#compile(root);
    const errors = diagnostics.all.slice(before).filter(({ severity }) => severity === "error");
    const lacksContext = errors.length > 0 && errors.every(({ code }) => LACKS_CONTEXT.includes(code));
    if (!lacksContext || this.inputs.roots.size === 1) return true;
    diagnostics.truncate(before);
    if (this.units.at(-1)?.root === root) this.units.pop();
    return false;
  }

  /** Runs `work` until it ends or passes a limit. */
  attempt(work: () => void): void {
    try {
      work();
    } catch (error) {
      if (!(error instanceof CompilationAborted)) throw error;
    }
  }

  /** Returns the diagnostics, grouped by file and sorted by position. */
  report(): Diagnostic[] {
    const ranks = new Map<string, number>();
    for (const { file } of this.diagnostics.all) ranks.set(file, ranks.get(file) ?? ranks.size);
    const rank = ({ file }: Diagnostic) => ranks.get(file) ?? 0;
    return this.diagnostics.all.toSorted(
      (a, b) => rank(a) - rank(b) || (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0),
    );
  }
}
