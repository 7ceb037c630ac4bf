import { defaultValue, memberOf, withDefaults } from "../../../cdr/default-value.js";
import { propertiesOf, toJson } from "../../../cdr/json.js";
import { isKeyed } from "../../../cdr/key-holder.js";
import { caseProperty, MAX_DEPTH, rowOf } from "../../../cdr/layout.js";
import {
  type AggregateType,
  keyMembers,
  type Member,
  nestedKeyMembers,
  resolveAlias,
  type StructType,
  type Type,
  type UnionType,
} from "../../../cdr/type-model.js";

type JsonObject = Record<string, unknown>;
/** Gives those members of a struct that are part of the sample's key. */
type KeysOf = (struct: StructType) => readonly Member[];

const noKeys: KeysOf = () => [];

/**
 * Adds the default of each member that the JSON of a sample leaves out, at any depth. What does not fit the type is
 * kept, for `from_json` to report. A key is never filled in, since the sample would go to an instance that nobody named.
 */
export function fillDefaults(type: AggregateType, json: unknown): unknown {
  return fill(type, json, keyMembers, 0);
}

function fill(type: Type, json: unknown, keysOf: KeysOf, depth: number): unknown {
  if (typeof json !== "object" || json === null || depth > MAX_DEPTH) return json;
  const resolved = resolveAlias(type);
  if (Array.isArray(json)) {
    const fillItem = (item: unknown, itemType: Type) => fill(itemType, item, keysOf, depth + 1);
    if (resolved.kind === "sequence") return json.map((item) => fillItem(item, resolved.element));
    if (resolved.kind === "array") return json.map((item) => fillItem(item, rowOf(resolved)));
    if (resolved.kind !== "map") return json;
    const isPair = (entry: unknown) => Array.isArray(entry) && entry.length === 2;
    return json.map((entry) => (isPair(entry) ? [entry[0], fillItem(entry[1], resolved.value)] : entry));
  }
  const given = json as JsonObject;
  if (resolved.kind === "struct") return fillMembers(propertiesOf(resolved), given, keysOf(resolved), depth);
  if (resolved.kind === "bitset") return fillMembers(propertiesOf(resolved), given, [], depth);
  return resolved.kind === "union" ? fillUnion(resolved, given, keysOf, depth) : json;
}

function fillMembers(
  members: readonly Member[],
  given: JsonObject,
  keys: readonly Member[],
  depth: number,
): JsonObject {
  const filled = { ...given };
  for (const member of members) {
    const value = memberOf(given, member.name);
    const isKey = keys.includes(member);
    if (value !== undefined)
      filled[member.name] = fill(member.type, value, isKey ? nestedKeyMembers : noKeys, depth + 1);
    else if (!isKey && !member.optional) filled[member.name] = toJson(member.type, defaultValue(member.type, member));
  }
  return filled;
}

/** The discriminator follows from the member, or the member from the discriminator. */
function fillUnion(union: UnionType, given: JsonObject, keysOf: KeysOf, depth: number): JsonObject {
  const isKey = keysOf === nestedKeyMembers || (keysOf === keyMembers && isKeyed(union));
  const discriminator =
    given.discriminator === undefined && !isKey ? inferDiscriminator(union, given) : given.discriminator;
  if (discriminator === undefined || typeof discriminator === "object") return given;
  const isGiven = (label: unknown) =>
    toJson(union.discriminator, label) === discriminator || String(label) === String(discriminator);
  const selected = union.members.find(({ labels }) => labels.some(isGiven)) ?? union.members.find((it) => it.isDefault);
  const members = selected ? [{ ...selected, name: caseProperty(union, selected) }] : [];
  return fillMembers(members, { ...given, discriminator }, [], depth);
}

function inferDiscriminator(union: UnionType, given: JsonObject): unknown {
  const member = union.members.find((each) => memberOf(given, caseProperty(union, each)) !== undefined);
  const partial = member && { [caseProperty(union, member)]: defaultValue(member.type) };
  return toJson(union.discriminator, (withDefaults(union, partial) as JsonObject).discriminator);
}
