// The options that say how to read IDL, which the commands share.
import { type Command, InvalidArgumentError, Option } from "commander";
import type { CompileOptions } from "../../codegen/options.js";
import type { TypeSupport } from "../index.js";
import { repeated } from "./option-values.js";

export interface IdlFlags extends Pick<CompileOptions, "defaultExtensibility" | "ros" | "strict" | "lenient"> {
  readonly include?: string[];
  readonly define?: Record<string, string>;
}

function addDefine(argument: string, defines: IdlFlags["define"]): IdlFlags["define"] {
  const [, name, value = "1"] = /^([A-Za-z_]\w*)(?:=(.*))?$/s.exec(argument) ?? [];
  if (name === undefined) throw new InvalidArgumentError("Write NAME or NAME=VALUE.");
  return { ...defines, [name]: value };
}

export function addIdlOptions(command: Command): Command {
  return command
    .option("-I, --include <dir>", "where #include looks, and ROS 2 packages are; may be repeated", repeated)
    .option("-D, --define <name[=value]>", "a macro; may be repeated", addDefine)
    .addOption(
      new Option("--default-extensibility <kind>", "for types with no annotation")
        .choices(["final", "appendable"])
        .default("final"),
    )
    .option("--ros", "take ROS 2's interfaces and the IDL that it generates, and use its type names on the wire")
    .option("--strict", "refuse departures from the standard instead of warning")
    .option("--lenient", "accept the departures that published IDL has, such as unguarded includes");
}

export function compileOptionsOf(flags: IdlFlags): CompileOptions {
  const { include, define, defaultExtensibility, ros, strict, lenient } = flags;
  return { includeDirs: include, defines: define, defaultExtensibility, ros, strict, lenient };
}

/** Every TypeSupport in what `loadTypes` gives. */
export function typesIn(module: object): TypeSupport[] {
  const types = Object.values(module).flatMap((value) => {
    if (typeof value !== "object") return [];
    return typeof value.get_type_name === "function" ? [value] : typesIn(value);
  });
  // A ROS service or action repeats its messages.
  return [...new Set(types)];
}

/** A `--type` as IDL spells it. It may have been typed as in TypeScript, with dots. */
export function scopedName(given: string): string {
  return given.trim().replaceAll(".", "::").replace(/^::/, "");
}

/** The types that a `--type` names: the one with that full name, or else those whose names end with it. */
export function typesNamed(types: readonly TypeSupport[], given: string): TypeSupport[] {
  const wanted = scopedName(given);
  const exact = types.filter((each) => each.get_type_name() === wanted);
  return exact.length > 0 ? exact : types.filter((each) => each.get_type_name().endsWith(`::${wanted}`));
}
