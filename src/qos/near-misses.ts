// A profile file may hold other vendors' extensions, which are skipped. Skipping a mistyped standard setting would
// silently leave its default in force, so these rules tell the two apart.

import { isMisspelling, simplify } from "../base/spelling.js";
import type { Path } from "../config/check.js";
import type { Schema } from "../config/schema.js";
import type { Tree } from "../config/tree.js";
import type { PolicyName } from "./entity-qos.js";
import { POLICY_SCHEMAS } from "./policy-schemas.js";
import { shortKindName } from "./short-kind-name.js";

/** Extensions of RTI Connext and OpenSplice that resemble a standard name, or hold standard policies. */
const EXTENSIONS = new Set([
  "service",
  "multicast",
  "participant_factory_qos",
  "domain_participant_factory_qos",
  "autopurge_dispose_all",
]);
/** The policies to which other vendors add fields. */
const EXTENDED_POLICIES = new Set<PolicyName>([
  "destination_order",
  "durability",
  "history",
  "liveliness",
  "presentation",
  "reader_data_lifecycle",
  "reliability",
  "representation",
  "resource_limits",
  "type_consistency",
  "writer_data_lifecycle",
]);
const POLICY_FIELDS = Object.values(POLICY_SCHEMAS).flatMap(({ properties = {} }) => Object.entries(properties));
/** `id` is Cyclone DDS's name for the value of `representation`. */
const FIELD_NAMES = new Set([
  ...POLICY_FIELDS.map(([name]) => name),
  "sec",
  "nanosec",
  "id",
  "base_name",
  "topic_filter",
]);
/** The values of every policy's `kind` field. */
const KINDS = POLICY_FIELDS.flatMap(([name, field]) => (name === "kind" ? valuesOf(field) : []));

/** Names that share fewer letters than this do so by chance. */
const MIN_SHARED_LETTERS = 4;
/** How much of its ending a name may change, as "reliable" does for "reliability". */
const MAX_ENDING_LETTERS = 3;

/** The one of `fields` that the unknown field `name` was probably meant to be. */
export function intendedField(name: string, fields: readonly string[]): string | undefined {
  if (EXTENSIONS.has(name)) return undefined;
  // What comes before a colon is an XML namespace.
  const typed = simplify(name.slice(name.indexOf(":") + 1));
  const isVariant = (field: string) => {
    const known = simplify(field);
    if (Math.min(typed.length, known.length) < MIN_SHARED_LETTERS) return false;
    const stem = typed.slice(0, Math.max(MIN_SHARED_LETTERS + 1, typed.length - MAX_ENDING_LETTERS));
    return known.startsWith(stem) || known.endsWith(typed) || typed.startsWith(known);
  };
  const candidates = fields.filter((field) => field !== "$schema");
  return candidates.find((field) => isMisspelling(typed, field)) ?? candidates.find(isVariant);
}

/** Whether the place, name or content of an unknown field shows that it is meant as a standard setting. */
export function isStandardSetting(name: string, content: Tree, path: Path, sections: readonly string[]): boolean {
  const policy = path.find((step): step is PolicyName => Object.hasOwn(POLICY_SCHEMAS, step));
  if (policy !== undefined) {
    const isInDuration = policy !== path.at(-1);
    if (isInDuration || !EXTENDED_POLICIES.has(policy)) return true;
    const ownKinds = Object.values(POLICY_SCHEMAS[policy].properties ?? {}).flatMap(valuesOf);
    if ([name, ...textsIn(content)].some((text) => namesKind(text, ownKinds))) return true;
  }
  if (EXTENSIONS.has(name)) return false;
  const isInSection = path.some((step) => sections.includes(String(step)));
  if (isInSection && namesKind(name, KINDS)) return true;
  if (sections.includes(name) || (path.length > 0 && FIELD_NAMES.has(name))) return true;
  const isStandardPart = ([part, { value }]: readonly [string, Tree]) =>
    Object.hasOwn(POLICY_SCHEMAS, part) || sections.includes(part) || (part === "kind" && namesKind(value, KINDS));
  // Outside a policy, only a kind's full name counts: an extension may well have a value such as AUTOMATIC.
  const isFullKind = ({ value }: Tree) => KINDS.some((kind) => normalize(value) === simplify(kind));
  return (content.items ?? [content]).some((tree) => isFullKind(tree) || tree.fields?.some(isStandardPart));
}

/** The values that an enumerated field, or a list of such values, allows. */
function valuesOf(field: Schema): string[] {
  return (field.items ?? field).enum?.map(String) ?? [];
}

/** The value of a tree, and the values of all that it contains. */
function textsIn({ value, items = [], fields = [] }: Tree): unknown[] {
  return [value, ...[...items, ...fields.map(([, child]) => child)].flatMap(textsIn)];
}

/** Whether `text` is one of `kinds`, in full or shortened as RELIABLE is for RELIABLE_RELIABILITY_QOS. */
function namesKind(text: unknown, kinds: readonly string[]): boolean {
  return kinds.some((kind) => [kind, shortKindName(kind)].some((form) => simplify(form) === normalize(text)));
}

function normalize(text: unknown): string | undefined {
  return typeof text === "string" ? simplify(text).replace(/^dds/, "") : undefined;
}
