import { DdsError, RETCODE_BAD_PARAMETER } from "../base/errors.js";
import { annotationsOf, bitfieldType, caseProperty, isBigInt, MAX_DEPTH, rowOf, selectedCase } from "./layout.js";
import { arrayKindOf, type NumberArrayKind } from "./number-arrays.js";
import {
  allMembers,
  type Literal,
  type Member,
  type ResolvedType,
  resolveAlias,
  type Type,
  type UnionType,
  type ValueAnnotations,
} from "./type-model.js";

type Members = Record<string, unknown>;

/** The default value of a type (XTypes 1.3 §7.2.2.4.4.4.7), or of a member with annotations of its `own`. */
export function defaultValue(type: Type, own?: ValueAnnotations): unknown {
  return complete(type, undefined, own);
}

function checkDepth(type: Type, depth: number): void {
  if (depth <= MAX_DEPTH) return;
  const name = "name" in type ? type.name : "A value";
  throw new DdsError(RETCODE_BAD_PARAMETER, `${name} is nested more than ${MAX_DEPTH} deep. Does it contain itself?`);
}

/** A copy of `given` with defaults for what it lacks. What does not fit the type is kept, for the writer to name. */
export function complete(type: Type, given: unknown, own?: ValueAnnotations, depth = 0): unknown {
  checkDepth(type, depth);
  const resolved = resolveAlias(type);
  switch (resolved.kind) {
    case "struct":
      return completeMembers(allMembers(resolved), given, depth);
    case "bitset": {
      const fields = resolved.fields.map((field) => ({ name: field.name, id: 0, type: bitfieldType(field) }));
      return completeMembers(fields, given, depth);
    }
    case "union":
      return completeUnion(resolved, given, depth);
    case "sequence":
      return completeList(resolved.element, given, 0, depth);
    case "array":
      return completeList(rowOf(resolved), given, resolved.dimensions[0] ?? 0, depth);
    case "map":
      if (!(given instanceof Map)) return given === undefined ? new Map() : given;
      return new Map(Array.from(given, ([key, item]) => [key, complete(resolved.value, item, undefined, depth + 1)]));
    default:
      return given === undefined ? defaultScalar(resolved, annotationsOf(type, own)) : given;
  }
}

function defaultScalar(type: ResolvedType, annotations: ValueAnnotations): Literal {
  const { min = 0, max = 0 } = annotations;
  if (annotations.default !== undefined) return annotations.default;
  if (min > 0) return min;
  if (max < 0) return max;
  switch (type.kind) {
    case "boolean":
      return false;
    case "char":
    case "wchar":
      return "\0";
    case "string":
    case "wstring":
      return "";
    case "fixed":
      return (0).toFixed(type.scale);
    case "enum":
      return (type.literals.find((literal) => literal.default) ?? type.literals[0])?.value ?? 0;
    default:
      return isBigInt(type) ? 0n : 0;
  }
}

function isObject(value: unknown): value is Members {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A member of a sample, but not what every object inherits under the same name. */
export function memberOf(sample: Members, name: string): unknown {
  return name in Object.prototype && !Object.hasOwn(sample, name) ? undefined : sample[name];
}

function completeMembers(members: readonly Member[], given: unknown = {}, depth = 0): unknown {
  if (!isObject(given)) return given;
  const sample: Members = {};
  for (const member of members) {
    const value = memberOf(given, member.name);
    if (value !== undefined || !member.optional) sample[member.name] = complete(member.type, value, member, depth + 1);
  }
  const strangers = Object.entries(given).filter(
    ([name, value]) => value !== undefined && !Object.hasOwn(sample, name),
  );
  return strangers.length > 0 ? { ...sample, ...Object.fromEntries(strangers) } : sample;
}

/** The values that a discriminator can have, from the smallest; for a wide type, more than `count` of them. */
function discriminatorValues(type: ResolvedType, count: number): Literal[] {
  if (type.kind === "enum") return type.literals.map((literal) => literal.value);
  if (type.kind === "boolean") return [false, true];
  const convert = type.kind.endsWith("char") ? String.fromCharCode : isBigInt(type) ? BigInt : Number;
  return Array.from({ length: count + 1 }, (_, value) => convert(value));
}

/** A discriminator that selects the member given or, with none given, the default one. */
function inferDiscriminator(union: UnionType, given: Members): unknown {
  const member = union.members.find((each) => memberOf(given, caseProperty(union, each)) !== undefined);
  if (!member) return union.discriminatorDefault ?? defaultValue(union.discriminator);
  const taken = new Set(union.members.flatMap((each) => each.labels));
  return (
    member.labels[0] ?? discriminatorValues(resolveAlias(union.discriminator), taken.size).find((v) => !taken.has(v))
  );
}

function completeUnion(union: UnionType, given: unknown = {}, depth = 0): unknown {
  if (!isObject(given)) return given;
  const discriminator = given.discriminator ?? inferDiscriminator(union, given);
  const active = selectedCase(union, discriminator);
  const members: Member[] = [{ name: "discriminator", id: 0, type: union.discriminator }];
  if (active) members.push({ ...active, name: caseProperty(union, active) });
  return completeMembers(members, { ...given, discriminator }, depth);
}

function completeList(element: Type, given: unknown, length: number, depth: number): unknown {
  const kind = arrayKindOf(element);
  if (given === undefined && kind && !defaultValue(element)) return new kind.Class(length);
  if (kind && given instanceof kind.Class) return new kind.Class(given);
  if (given !== undefined && !Array.isArray(given) && !ArrayBuffer.isView(given)) return given;
  const source = (given ?? { length }) as ArrayLike<unknown>;
  const items = Array.from(source, (item) => complete(element, item, undefined, depth + 1));
  return (kind && toTypedArray(kind, items)) ?? items;
}

/** `items` as a typed array, unless that would hide a value that does not fit. */
export function toTypedArray(kind: NumberArrayKind, items: readonly unknown[]): unknown {
  const typed = new kind.Class(items.length);
  const fits = items.every((item, index) => {
    if (typeof item !== typeof typed[index]) return false;
    typed[index] = item as number;
    if (kind.element.startsWith("float")) return Number.isFinite(typed[index]) === Number.isFinite(item);
    return typed[index] === item;
  });
  return fits ? typed : undefined;
}

const weights = new WeakMap<Type, number>();

/** About how many values the default of a type holds, with 16 bytes of a typed array as one. */
export function weightOf(type: Type, depth = 0): number {
  checkDepth(type, depth);
  let weight = weights.get(type);
  if (weight !== undefined) return weight;
  const resolved = resolveAlias(type);
  weight = 1;
  if (resolved.kind === "array") {
    const kind = arrayKindOf(resolved.element);
    const each = kind ? kind.size / 16 : weightOf(resolved.element, depth + 1);
    weight += Math.ceil(resolved.dimensions.reduce((product, length) => product * length, each));
  } else if (resolved.kind === "struct") {
    for (const member of allMembers(resolved)) if (!member.optional) weight += weightOf(member.type, depth + 1);
  } else if (resolved.kind === "union") {
    const active = selectedCase(resolved, inferDiscriminator(resolved, {}));
    if (active) weight += weightOf(active.type, depth + 1);
  }
  weights.set(type, weight);
  return weight;
}
