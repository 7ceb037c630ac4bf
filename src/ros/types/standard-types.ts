import { inspect } from "node:util";
import { lazyLoad, rosDistro, suggestion } from "../../dcps/extension.js";
import { DdsError, RETCODE_BAD_PARAMETER } from "../../index.js";
import type { GivenAction, GivenMessage, GivenService } from "./sources.js";
import { fullTypeName, type InterfaceKind } from "./type-names.js";

interface ByKind {
  readonly msg: GivenMessage;
  readonly srv: GivenService;
  readonly action: GivenAction;
}

const KINDS = ["msg", "srv", "action"] as const;
export const KIND_NAMES = { msg: "a message", srv: "a service", action: "an action" } as const;

const loadJazzy = lazyLoad("the standard types of ROS 2", () => import("./generated/jazzy.js"));
/** It has only the messages that differ from Jazzy's. */
const loadHumble = lazyLoad("the standard types of ROS 2", () => import("./generated/humble.js"));

async function tableOf<Kind extends InterfaceKind>(kind: Kind): Promise<Readonly<Record<string, ByKind[Kind]>>> {
  const [jazzy, changes] = await Promise.all([loadJazzy(), rosDistro() === "humble" ? loadHumble() : undefined]);
  const tables: { [Each in InterfaceKind]: Record<string, ByKind[Each]> } = {
    msg: { ...jazzy.MESSAGES, ...changes?.MESSAGES },
    srv: jazzy.SERVICES,
    action: jazzy.ACTIONS,
  };
  return tables[kind];
}

/** The standard type with that name, in any form that `fullTypeName` takes. */
export async function findStandard<Kind extends InterfaceKind>(
  kind: Kind,
  name: string,
): Promise<ByKind[Kind] | undefined> {
  const fullName = fullTypeName(name.trim(), kind);
  return fullName === undefined ? undefined : (await tableOf(kind))[fullName];
}

/** Whether a name is that of a standard message, service or action. A short name is first taken for a message's. */
export async function standardKindOf(name: string): Promise<InterfaceKind | undefined> {
  for (const kind of KINDS) if (await findStandard(kind, name)) return kind;
  return undefined;
}

/** The constants of a standard message, by its full name. */
export async function standardConstantsOf(name: string): Promise<object> {
  const constants: Readonly<Record<string, object>> = (await loadJazzy()).CONSTANTS;
  return constants[name] ?? {};
}

/** The error for a name that no standard type of `kind` has. Without a kind, it may have been meant for any. */
export async function unknownType(name: string, kind?: InterfaceKind): Promise<DdsError> {
  const actual = await standardKindOf(name);
  if (kind && actual) {
    const message = `${inspect(name)} is ${KIND_NAMES[actual]}. Give the type of ${KIND_NAMES[kind]}.`;
    return new DdsError(RETCODE_BAD_PARAMETER, message);
  }
  const names = (await Promise.all((kind ? [kind] : KINDS).map(tableOf))).flatMap(Object.keys);
  const namesake = names.find((each) => each.endsWith(`/${name.trim()}`) && !each.startsWith("example_"));
  const hint = suggestion(namesake ?? fullTypeName(name.trim(), kind) ?? name, names);
  return new DdsError(
    RETCODE_BAD_PARAMETER,
    `${inspect(name)} is not a standard type of ROS 2.${hint} ` +
      "For a type of your own, give what `dcps gen --ros` or loadTypes makes of its file.",
  );
}
