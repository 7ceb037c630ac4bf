// An action travels in five messages that wrap its goal, result and feedback. rosidl adds them when it generates code,
// so they are in neither the `.action` file nor its IDL.
import type { Token } from "../preprocess/tokens.js";
import type { SourceFile } from "../source-file.js";
import { escapedName, idlAt, inModules } from "./idl-tokens.js";
import { SECTION_SUFFIXES } from "./interface-name.js";
import type { IncludeMessage } from "./interface-translator.js";

const UUID = { package: "unique_identifier_msgs", kind: "msg", type: "UUID" } as const;
const TIME = { package: "builtin_interfaces", kind: "msg", type: "Time" } as const;

/** The token of each struct's name, by its scoped name. */
function structsIn(tokens: readonly Token[]): Map<string, Token> {
  const structs = new Map<string, Token>();
  const path: string[] = [];
  for (const [index, { image }] of tokens.entries()) {
    const name = tokens[index - 1];
    if (image === "}") path.pop();
    if (image !== "{" || !name) continue;
    path.push(name.image.replace(/^_/, ""));
    if (tokens[index - 2]?.image === "struct") structs.set(path.join("::"), name);
  }
  return structs;
}

/** The wrappers that the actions of `file` lack. `tokens` are all so far, which end with those of the file. */
export function actionWrappers(file: SourceFile, tokens: readonly Token[], include: IncludeMessage): Token[] {
  if (!tokens.some((token) => token.file === file && token.image.endsWith("_Goal"))) return [];
  const structs = structsIn(tokens);
  return [...structs].flatMap(([scoped, at]) => {
    const [, ownPackage, type] = /^(\w+)::action::(\w+)_Goal$/.exec(scoped) ?? [];
    if (!ownPackage || !type || at.file !== file) return [];
    const has = (suffix: string) => structs.has(`${ownPackage}::action::${type}${suffix}`);
    if (!SECTION_SUFFIXES.action.every(has)) return [];
    const [uuid, time] = [UUID, TIME].map((name) => {
      if (!structs.has(`${name.package}::msg::${name.type}`)) include(name, at);
      return escapedName(name.package, "msg", name.type);
    });
    const wrappers = Object.entries({
      _SendGoal_Request: `${uuid} goal_id; _${type}_Goal goal;`,
      _SendGoal_Response: `boolean accepted; ${time} stamp;`,
      _GetResult_Request: `${uuid} goal_id;`,
      _GetResult_Response: `int8 status; _${type}_Result result;`,
      _FeedbackMessage: `${uuid} goal_id; _${type}_Feedback feedback;`,
    })
      .filter(([suffix]) => !has(suffix))
      .flatMap(([suffix, members]) => idlAt(at, `@final struct _${type}${suffix} { ${members} };`));
    return wrappers.length > 0 ? inModules(at, [ownPackage, "action"], wrappers) : [];
  });
}
