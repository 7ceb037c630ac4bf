import { inspect } from "node:util";
import { lazyLoad, type RosDistro, rosDistro, suggestion } from "../../dcps/extension.js";
import { DdsError, RETCODE_BAD_PARAMETER } from "../../index.js";
import { rangeOfBothDistros } from "./range.js";
import type { GivenAction, GivenMessage, GivenService } from "./sources.js";
import { fullTypeName, type InterfaceKind } from "./type-names.js";

interface ByKind {
  readonly msg: GivenMessage;
  readonly srv: GivenService;
  readonly action: GivenAction;
}

const KINDS = ["msg", "srv", "action"] as const;
export const KIND_NAMES = { msg: "a message", srv: "a service", action: "an action" } as const;

type Tables = { readonly [Kind in InterfaceKind]: Readonly<Record<string, ByKind[Kind]>> };

const RANGE = "sensor_msgs/msg/Range";

const loadStandard = lazyLoad("the standard types of ROS 2", async () => {
  // Humble's module has only the messages that differ.
  const [jazzy, humble] = await Promise.all([import("./generated/jazzy.js"), import("./generated/humble.js")]);
  const range = rangeOfBothDistros(jazzy.MESSAGES[RANGE], humble.MESSAGES[RANGE]);
  const shared = { srv: jazzy.SERVICES, action: jazzy.ACTIONS };
  const tables: Record<RosDistro, Tables> = {
    jazzy: { ...shared, msg: { ...jazzy.MESSAGES, [RANGE]: range } },
    humble: { ...shared, msg: { ...jazzy.MESSAGES, ...humble.MESSAGES } },
  };
  const constants: Readonly<Record<string, object>> = jazzy.CONSTANTS;
  return { tables, constants };
});

/** The standard type with that name, in any form that `fullTypeName` takes. */
export async function findStandard<Kind extends InterfaceKind>(
  kind: Kind,
  name: string,
  distro = rosDistro(),
): Promise<ByKind[Kind] | undefined> {
  const fullName = fullTypeName(name.trim(), kind);
  return fullName === undefined ? undefined : (await loadStandard()).tables[distro][kind][fullName];
}

/** Whether a name is that of a standard message, service or action. A short name is first taken for a message's. */
export async function standardKindOf(name: string): Promise<InterfaceKind | undefined> {
  for (const kind of KINDS) if (await findStandard(kind, name)) return kind;
  return undefined;
}

/** The constants of a standard message, by its full name. */
export async function standardConstantsOf(name: string): Promise<object> {
  return (await loadStandard()).constants[name] ?? {};
}

/** The error for a name that no standard type of `kind` has. Without a kind, it may have been meant for any. */
export async function unknownType(name: string, kind?: InterfaceKind): Promise<DdsError> {
  const actual = await standardKindOf(name);
  if (kind && actual) {
    const message = `${inspect(name)} is ${KIND_NAMES[actual]}. Give the type of ${KIND_NAMES[kind]}.`;
    return new DdsError(RETCODE_BAD_PARAMETER, message);
  }
  const { tables } = await loadStandard();
  const names = (kind ? [kind] : KINDS).flatMap((each) => Object.keys(tables.jazzy[each]));
  const namesake = names.find((each) => each.endsWith(`/${name.trim()}`) && !each.startsWith("example_"));
  const hint = suggestion(namesake ?? fullTypeName(name.trim(), kind) ?? name, names);
  return new DdsError(
    RETCODE_BAD_PARAMETER,
    `${inspect(name)} is not a standard type of ROS 2.${hint} ` +
      "For a type of your own, give what `dcps gen --ros` or loadTypes makes of its file.",
  );
}
