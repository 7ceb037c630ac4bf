import type { Declaration, MessageGroup, ResolverContext, TypeDeclaration } from "./resolver-context.js";

/** The suffix of each message's name, arranged as `dcps/ros` takes them. */
type Suffixes = { readonly [part: string]: string | Suffixes };

const service = (prefix: string) => ({ request: `${prefix}_Request`, response: `${prefix}_Response` });
const INTERFACES: readonly { module: string; first: string; suffixes: Suffixes }[] = [
  { module: "srv", first: "_Request", suffixes: service("") },
  {
    module: "action",
    first: "_Goal",
    suffixes: {
      goal: "_Goal",
      result: "_Result",
      feedback: "_Feedback",
      feedbackMessage: "_FeedbackMessage",
      sendGoal: service("_SendGoal"),
      getResult: service("_GetResult"),
    },
  },
];

/** Declares each ROS service and action whose messages are all in one file, unless its name is taken. */
export function declareRosInterfaces({ declarations }: ResolverContext): void {
  const byName = new Map(declarations.map((each) => [each.path.join("::"), each]));
  for (const [scoped, { path, file, doc }] of byName) {
    const known = INTERFACES.find(
      ({ module, first }) => path.length === 3 && path[1] === module && scoped.endsWith(first),
    );
    const name = scoped.slice(0, -(known?.first.length ?? 0));
    if (!known || byName.has(name)) continue;
    const messages = groupOf(known.suffixes, (suffix) => {
      const part = byName.get(name + suffix);
      return part?.file === file && isStruct(part) ? part : undefined;
    });
    if (messages) declarations.push({ kind: "ros-interface", path: name.split("::"), file, doc, messages });
  }
}

function isStruct(declaration: Declaration): declaration is TypeDeclaration {
  return declaration.kind === "type" && declaration.type.kind === "struct";
}

function groupOf(suffixes: Suffixes, find: (suffix: string) => TypeDeclaration | undefined): MessageGroup | undefined {
  const group = new Map<string, TypeDeclaration | MessageGroup>();
  for (const [part, suffix] of Object.entries(suffixes)) {
    const found = typeof suffix === "string" ? find(suffix) : groupOf(suffix, find);
    if (!found) return undefined;
    group.set(part, found);
  }
  return group;
}
