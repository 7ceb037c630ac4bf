import type { Command } from "commander";
import { escapeControls } from "../base/escape.js";
import { outlivesWriter } from "../endpoint/transient/service-protocol.js";
import type { Topic, TypeSupport } from "../index.js";
import { fullTypeName, resolveMessage } from "../ros/types/index.js";
import { CommandFailure } from "./command-failure.js";
import { adviseIdl, announcedTypeNames, discoverType, type TopicType, withRosHash } from "./discover-type.js";
import type { DomainSnapshot } from "./domain-snapshot.js";
import { addIdlOptions, compileOptionsOf, type IdlFlags, typesIn, typesNamed } from "./idl-options.js";
import { rosTypeNameOf } from "./ros/ros-names.js";

/** What `addTypeOptions` adds to a command's flags. */
export interface TypeFlags extends IdlFlags {
  readonly idl?: string;
  readonly type?: string;
}

export function addTypeOptions(command: Command): Command {
  command
    .option("--idl <file>", "take the type from this IDL or .msg file, or folder, not from the network")
    .option(
      "--type <name>",
      "a type of the file, or a standard one such as std_msgs/msg/String (default: the topic's)",
    );
  return addIdlOptions(command).hook("preAction", () => {
    const { idl, type, include, ros, define, strict, lenient } = command.opts<TypeFlags>();
    if (idl !== undefined) return;
    if (type !== undefined && !/\/|::msg::/.test(type))
      command.error("error: types other than the standard ones of ROS 2, such as std_msgs/msg/String, need --idl");
    if (include || ros) command.error("error: -I and --ros need --idl");
    if (define || strict || lenient || command.getOptionValueSource("defaultExtensibility") === "cli")
      command.error("error: -D, --default-extensibility, --strict and --lenient need --idl");
  });
}

const namesOf = (types: readonly TypeSupport[]) =>
  types.map((type) => rosTypeNameOf(type.get_type_name()) ?? type.get_type_name()).join(", ");

/** The types in the `--idl` file that `--type` allows, or else the standard one that it names. Undefined with neither. */
export async function loadGivenTypes(flags: TypeFlags): Promise<TypeSupport[] | undefined> {
  const { idl, type } = flags;
  if (idl === undefined)
    return type === undefined ? undefined : [(await resolveMessage(type).catch(adviseIdl)).support];
  const { loadTypes } = await import("../../codegen/index.js");
  const types = typesIn(await loadTypes(idl, compileOptionsOf(flags)));
  if (types.length === 0) throw new CommandFailure(`${idl} has no struct or union.`);
  if (type === undefined) return types;
  const named = [...new Set([...typesNamed(types, type), ...rosTypesNamed(types, type)])];
  if (named.length === 0) throw new CommandFailure(`${idl} has no type ${type}. It has ${namesOf(types)}.`);
  return named;
}

/** The types that ROS 2 knows as `given`, which may be `std_msgs/msg/String`, `std_msgs/String` or `String`. */
function rosTypesNamed(types: readonly TypeSupport[], given: string): TypeSupport[] {
  const ending = `/${fullTypeName(given.trim()) ?? given.trim()}`;
  return types.filter((type) => `/${rosTypeNameOf(type.get_type_name())}`.endsWith(ending));
}

/** The type that no other contains, if there is exactly one. */
function outermost(types: readonly TypeSupport[]): TypeSupport | undefined {
  const parts = new Set(types.flatMap(({ json_schema }) => Object.keys(json_schema.definitions ?? {})));
  const wholes = types.filter((type) => !parts.has(type.get_type_name().replaceAll("::", ".")));
  return wholes.length === 1 ? wholes[0] : undefined;
}

/** Creates the topic, with the one of `givenTypes` that others use for it. With none given, it discovers the type. */
export async function openTopic(
  snapshot: DomainSnapshot,
  name: string,
  givenTypes: readonly TypeSupport[] | undefined,
  stop: AbortSignal,
): Promise<TopicType & { topic: Topic }> {
  const { participant } = snapshot;
  const announced = announcedTypeNames(snapshot, name);
  const { type, ros } = givenTypes
    ? withRosHash(name, chooseType(givenTypes, announced))
    : await discoverType(snapshot, name, stop);
  // A program may register a type under another name, and peers that have no type information match by that name.
  const isRenamed = !givenTypes && !announced.includes(type.get_type_name());
  // A durability service stores the data of each type name separately, so the name must be that of the stored data.
  const storedNames = snapshot.writersOf(name).flatMap((writer) => (outlivesWriter(writer) ? writer.type_name : []));
  const isStoredUnderOtherName = storedNames.length > 0 && !storedNames.includes(type.get_type_name());
  const typeName = ((isRenamed || isStoredUnderOtherName) && announced[0]) || type.get_type_name();
  type.register_type(participant, typeName);
  return { topic: participant.create_topic(name, typeName), type, ros };
}

function chooseType(givenTypes: readonly TypeSupport[], announced: readonly string[]): TypeSupport {
  const type = givenTypes.find((each) => announced.includes(each.get_type_name())) ?? outermost(givenTypes);
  if (type) return type;
  const inUse = announced.length > 0 ? `The topic's type is ${announced.join(" or ")}` : "No one has the topic yet";
  throw new CommandFailure(escapeControls(`${inUse}, and the IDL has ${namesOf(givenTypes)}. Choose with --type.`));
}
