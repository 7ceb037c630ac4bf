import { isMap } from "node:util/types";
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

type Defaults = ValueAnnotations & Pick<Member, "defaultElements">;
type Members = Record<string, unknown>;

/** The default value of a type (XTypes 1.3 §7.2.2.4.4.4.7). `own` holds the annotations of the member, if any. */
export function defaultValue(type: Type, own?: Defaults): unknown {
  return withDefaults(type, undefined, own);
}

function checkDepth(type: Type, depth: number): void {
  if (depth <= MAX_DEPTH) return;
  const name = "name" in type ? type.name : "A value";
  throw new DdsError(RETCODE_BAD_PARAMETER, `${name} is nested more than ${MAX_DEPTH} deep. Does it contain itself?`);
}

/**
 * Copies `given`, and fills in defaults for what it lacks. A value that does not fit the type is kept as it is, so that
 * CdrWriter reports it with its path.
 */
export function withDefaults(type: Type, given: unknown, own?: Defaults, depth = 0): unknown {
  checkDepth(type, depth);
  const resolved = resolveAlias(type);
  switch (resolved.kind) {
    case "struct":
      return membersWithDefaults(allMembers(resolved), given, depth);
    case "bitset": {
      const fields = resolved.fields.map((field) => ({ name: field.name, id: 0, type: bitfieldType(field) }));
      return membersWithDefaults(fields, given, depth);
    }
    case "union":
      return unionWithDefaults(resolved, given, depth);
    case "sequence":
      return listWithDefaults(resolved.element, given === undefined ? own?.defaultElements : given, 0, depth);
    case "array":
      return listWithDefaults(
        rowOf(resolved),
        given === undefined ? own?.defaultElements : given,
        resolved.dimensions[0] ?? 0,
        depth,
      );
    case "map":
      if (!isMap(given)) return given === undefined ? new Map() : given;
      return new Map(
        Array.from(given, ([key, item]) => [key, withDefaults(resolved.value, item, undefined, depth + 1)]),
      );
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

/** A Date, a Map or a promise has none of a struct's members, and must not pass for one that leaves them all out. */
function isObject(value: unknown): value is Members {
  return Object.prototype.toString.call(value) === "[object Object]";
}

/** Gets a member of a sample, ignoring properties such as `toString` that every object inherits. */
export function memberOf(sample: Members, name: string): unknown {
  return name in Object.prototype && !Object.hasOwn(sample, name) ? undefined : sample[name];
}

function membersWithDefaults(members: readonly Member[], given: unknown = {}, depth = 0): unknown {
  if (!isObject(given)) return given;
  const sample: Members = {};
  for (const member of members) {
    const value = memberOf(given, member.name);
    if (value !== undefined || !member.optional)
      sample[member.name] = withDefaults(member.type, value, member, depth + 1);
  }
  const unknownMembers = Object.entries(given).filter(
    ([name, value]) => value !== undefined && !Object.hasOwn(sample, name),
  );
  return unknownMembers.length > 0 ? { ...sample, ...Object.fromEntries(unknownMembers) } : sample;
}

/** Candidate values of a discriminator: all those of an enum or boolean, or else those from 0 to `count`. */
function discriminatorValues(type: ResolvedType, count: number): Literal[] {
  if (type.kind === "enum") return type.literals.map((literal) => literal.value);
  if (type.kind === "boolean") return [false, true];
  const convert = type.kind.endsWith("char") ? String.fromCharCode : isBigInt(type) ? BigInt : Number;
  return Array.from({ length: count + 1 }, (_, value) => convert(value));
}

/** The discriminator that selects the member in `given`. If there is no member, the discriminator's default value. */
function inferDiscriminator(union: UnionType, given: Members): unknown {
  const member = union.members.find((each) => memberOf(given, caseProperty(union, each)) !== undefined);
  if (!member) return union.discriminatorDefault ?? defaultValue(union.discriminator);
  const taken = new Set(union.members.flatMap((each) => each.labels));
  return (
    member.labels[0] ?? discriminatorValues(resolveAlias(union.discriminator), taken.size).find((v) => !taken.has(v))
  );
}

function unionWithDefaults(union: UnionType, given: unknown = {}, depth = 0): unknown {
  if (!isObject(given)) return given;
  const discriminator = given.discriminator ?? inferDiscriminator(union, given);
  const active = selectedCase(union, discriminator);
  const members: Member[] = [{ name: "discriminator", id: 0, type: union.discriminator }];
  if (active) members.push({ ...active, name: caseProperty(union, active) });
  return membersWithDefaults(members, { ...given, discriminator }, depth);
}

function listWithDefaults(element: Type, given: unknown, length: number, depth: number): unknown {
  const kind = arrayKindOf(element);
  if (given === undefined && kind && !defaultValue(element)) return new kind.Class(length);
  if (kind && given instanceof kind.Class) return new kind.Class(given);
  if (given !== undefined && !Array.isArray(given) && !ArrayBuffer.isView(given)) return given;
  const source = (given ?? { length }) as ArrayLike<unknown>;
  const items = Array.from(source, (item) => withDefaults(element, item, undefined, depth + 1));
  return (kind && toTypedArray(kind, items)) ?? items;
}

/** Converts `items` to a typed array. Returns undefined if the conversion would hide a value that does not fit. */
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

const defaultValueCounts = new WeakMap<Type, number>();

/** Estimates how many values the default of a type holds. Each 16 bytes of a typed array count as one. */
export function defaultValueCount(type: Type, depth = 0): number {
  checkDepth(type, depth);
  let count = defaultValueCounts.get(type);
  if (count !== undefined) return count;
  const resolved = resolveAlias(type);
  count = 1;
  if (resolved.kind === "array") {
    const kind = arrayKindOf(resolved.element);
    const each = kind ? kind.size / 16 : defaultValueCount(resolved.element, depth + 1);
    count += Math.ceil(resolved.dimensions.reduce((product, length) => product * length, each));
  } else if (resolved.kind === "struct") {
    for (const member of allMembers(resolved))
      if (!member.optional) count += defaultValueCount(member.type, depth + 1) + (member.defaultElements?.length ?? 0);
  } else if (resolved.kind === "union") {
    const active = selectedCase(resolved, inferDiscriminator(resolved, {}));
    if (active) count += defaultValueCount(active.type, depth + 1);
  }
  defaultValueCounts.set(type, count);
  return count;
}
