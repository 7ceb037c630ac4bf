import { unwatchFile, watchFile } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { CompileOptions } from "../../codegen/options.js";
import { staleOutputs, writeOutputs } from "../../codegen/write-outputs.js";
import { EXIT_FAILURE, isUsersMistake } from "./failure.js";

interface Flags extends Omit<CompileOptions, "includeDirs" | "defines"> {
  readonly out: string;
  readonly include?: string[];
  readonly define?: Record<string, string>;
  readonly watch?: boolean;
  readonly check?: boolean;
}

const WATCH_INTERVAL_MS = 200;

function addDefine(argument: string, defines: Flags["define"]): Flags["define"] {
  const [, name, value = "1"] = /^([A-Za-z_]\w*)(?:=(.*))?$/s.exec(argument) ?? [];
  if (name === undefined) throw new InvalidArgumentError("Write NAME or NAME=VALUE.");
  return { ...defines, [name]: value };
}

export function configure(command: Command): void {
  command
    .argument("<file...>", "IDL files")
    .requiredOption("-o, --out <dir>", "where the generated files go")
    .option("-I, --include <dir>", "where #include looks; may be repeated", (dir, dirs: string[] = []) => [
      ...dirs,
      dir,
    ])
    .option("-D, --define <name[=value]>", "a macro; may be repeated", addDefine)
    .addOption(new Option("--target <language>", "js also gives .d.ts files").choices(["ts", "js"]).default("ts"))
    .addOption(
      new Option("--default-extensibility <kind>", "for types with no annotation")
        .choices(["final", "appendable"])
        .default("final"),
    )
    .option("--ros", "take the IDL that ROS 2 generates, and use its type names on the wire")
    .option("--strict", "refuse departures from the standard instead of warning")
    .option("--lenient", "accept names that differ from a keyword only by case")
    .addOption(new Option("--watch", "compile again whenever an input changes").conflicts("check"))
    .option("--check", "write nothing, and fail if the output is not up to date")
    .addHelpText("after", "\nExample:\n  dcps gen idl/plant.idl -I idl/common --out src/generated")
    .action(run);
}

async function run(files: string[], { out, include, define, watch, check, ...options }: Flags): Promise<void> {
  const { compile, formatDiagnostic } = await import("../../codegen/index.js");

  function build(): { ok: boolean; inputs: readonly string[] } {
    const { ok, outputs, diagnostics, inputs } = compile(files, { ...options, includeDirs: include, defines: define });
    for (const diagnostic of diagnostics) console.error(formatDiagnostic(diagnostic));
    if (!ok) {
      const errors = diagnostics.filter(({ severity }) => severity === "error").length;
      console.error(`dcps: ${errors} ${errors === 1 ? "error" : "errors"}; nothing was written.`);
      return { ok, inputs };
    }
    try {
      const stale = staleOutputs(out, outputs);
      if (!check) writeOutputs(stale);
      for (const { path } of stale) {
        if (check) console.error(`dcps: ${path} is not up to date. Run the same command without --check.`);
        else console.log(path);
      }
      return { ok: !check || stale.length === 0, inputs };
    } catch (error) {
      if (!isUsersMistake(error)) throw error;
      console.error(`dcps: cannot generate into ${out}: ${error.message}`);
      return { ok: false, inputs };
    }
  }

  if (!watch) {
    if (!build().ok) process.exitCode = EXIT_FAILURE;
    return;
  }
  // Polling sees what events miss: a file that an editor replaces, and one that does not exist yet.
  let watched = new Set<string>();
  let pending: NodeJS.Timeout | undefined;
  const rebuild = () => {
    const inputs = new Set(build().inputs);
    for (const path of watched) if (!inputs.has(path)) unwatchFile(path);
    for (const path of inputs) if (!watched.has(path)) watchFile(path, { interval: WATCH_INTERVAL_MS }, onChange);
    watched = inputs;
    console.error("dcps: watching for changes.");
  };
  const onChange = (now: { ino: number }, before: { ino: number }) => {
    if (now.ino === 0 && before.ino === 0) return;
    clearTimeout(pending);
    pending = setTimeout(rebuild, WATCH_INTERVAL_MS / 4);
  };
  rebuild();
}
