import { statSync } from "node:fs";
import { type Command, Option } from "commander";
import type { Output } from "../../../codegen/compile.js";
import { printable } from "../../../codegen/diagnostics.js";
import type { CompileOptions } from "../../../codegen/options.js";
import { staleOutputs, writeOutputs } from "../../../codegen/write-outputs.js";
import { plural } from "../../base/plural.js";
import { EXIT_FAILURE, isExpectedError } from "../command-failure.js";
import { addIdlOptions, compileOptionsOf, type IdlFlags } from "../idl-options.js";

interface Flags extends IdlFlags, Pick<CompileOptions, "target"> {
  readonly out?: string;
  readonly watch?: boolean;
  readonly check?: boolean;
}

const WATCH_INTERVAL_MS = 200;

export function configure(command: Command): void {
  command
    .argument("<file...>", "IDL files, ROS 2's .msg, .srv and .action files, or folders of them")
    .option("-o, --out <dir>", "where the generated files go; needed unless --check is given")
    .addOption(
      new Option("--target <language>", "js and cjs (CommonJS) also give .d.ts files")
        .choices(["ts", "js", "cjs"])
        .default("ts"),
    );
  addIdlOptions(command)
    .addOption(new Option("--watch", "compile again whenever an input changes").conflicts("check"))
    .option("--check", "write nothing; fail on an error, or if --out is not up to date")
    .addHelpText(
      "after",
      "\nExamples:\n  dcps gen idl/plant.idl -I idl/common --out src/generated\n  dcps gen --ros robot_msgs --out src/generated",
    )
    .action(run);
}

async function run(files: string[], flags: Flags, command: Command): Promise<void> {
  const { out, target, watch, check } = flags;
  if (out === undefined && !check) command.error("error: required option '-o, --out <dir>' not specified");
  if (out === "") command.error("error: option '-o, --out <dir>' is empty. Write . for the current directory.");
  const { compile, formatDiagnostic } = await import("../../../codegen/index.js");
  const build = () => {
    const result = compile(files, { ...compileOptionsOf(flags), target });
    for (const diagnostic of result.diagnostics) console.error(formatDiagnostic(diagnostic));
    const errors = result.diagnostics.filter(({ severity }) => severity === "error").length;
    if (errors > 0) console.error(`dcps: ${plural(errors, "error")}; nothing was written.`);
    return {
      ok: result.ok && (out === undefined || updateDirectory(result.outputs, out, check)),
      inputs: result.inputs,
    };
  };
  if (watch) buildOnChange(() => build().inputs);
  else if (!build().ok) process.exitCode = EXIT_FAILURE;
}

/** Writes the outputs that are out of date, or only reports them. Tells whether the directory is now up to date. */
function updateDirectory(outputs: readonly Output[], directory: string, onlyCheck = false): boolean {
  try {
    const stale = staleOutputs(directory, outputs);
    if (!onlyCheck) writeOutputs(stale);
    for (const { path } of stale) {
      if (onlyCheck) console.error(`dcps: ${printable(path)} is not up to date. Run the same command without --check.`);
      else console.log(printable(path));
    }
    return !onlyCheck || stale.length === 0;
  } catch (error) {
    if (!isExpectedError(error)) throw error;
    console.error(printable(`dcps: cannot generate into ${directory}: ${error.message}`));
    return false;
  }
}

function versionOf(path: string): string {
  try {
    const { ino, size, mtimeMs } = statSync(path);
    return `${ino} ${size} ${mtimeMs}`;
  } catch {
    return "absent";
  }
}

/** This polls, because file events miss a file that an editor replaces and one that does not exist yet. */
function buildOnChange(build: () => readonly string[]): void {
  let versions: Map<string, string> | undefined;
  const poll = () => {
    const current = new Map(Array.from(versions?.keys() ?? [], (path) => [path, versionOf(path)]));
    if (versions && [...versions].every(([path, version]) => current.get(path) === version)) return;
    versions = new Map(build().map((path) => [path, current.get(path) ?? versionOf(path)]));
    console.error("dcps: watching for changes.");
  };
  poll();
  setInterval(poll, WATCH_INTERVAL_MS);
}
