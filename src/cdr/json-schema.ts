import { isByte, propertiesOf, toJson } from "./json.js";
import { annotationsOf, caseProperty, integerRange, isBigInt, isIntegerKind, namedTypesIn, rowOf } from "./layout.js";
import {
  type AggregateType,
  type BitsetType,
  resolveAlias,
  type Type,
  type UnionType,
  type ValueAnnotations,
} from "./type-model.js";
import type { JsonValue } from "./type-support.js";

export type JsonSchema = { readonly [keyword: string]: JsonValue };

/** A schema with its undefined keywords left out. */
function schema(keywords: Record<string, JsonValue | undefined>): JsonSchema {
  return Object.fromEntries(Object.entries(keywords).filter(([, value]) => value !== undefined)) as JsonSchema;
}

/** JSON Schema draft 7 for a type. The structs and unions in it are under `definitions`. */
export function jsonSchemaOf(root: AggregateType): JsonSchema {
  const named = namedTypesIn(root).filter((type) => type !== root && (type.kind === "struct" || type.kind === "union"));
  const keys = new Map<Type, string>(named.map((type) => [type, type.name.replaceAll("::", ".")]));
  const reference = (type: Type) => {
    const key = keys.get(type)?.replaceAll("~", "~0").replaceAll("/", "~1");
    return { $ref: key === undefined ? "#" : `#/definitions/${encodeURIComponent(key)}` };
  };

  function objectSchema(type: AggregateType | BitsetType): JsonSchema {
    const members = propertiesOf(type);
    return schema({
      type: "object",
      properties: Object.fromEntries(members.map((member) => [member.name, valueSchema(member.type, member)])),
      required: members.filter((member) => !member.optional).map((member) => member.name),
      additionalProperties: false,
      allOf: type.kind === "union" && type.members.length > 0 ? caseRules(type) : undefined,
    });
  }

  function listSchema(element: Type, minItems: number | undefined, maxItems: number | undefined): JsonSchema {
    const list = schema({ type: "array", items: valueSchema(element), minItems, maxItems });
    if (!isByte(element)) return list;
    return { anyOf: [{ type: "string", contentEncoding: "base64", pattern: "^[A-Za-z0-9+/]*={0,2}$" }, list] };
  }

  function valueSchema(type: Type, own?: ValueAnnotations): JsonSchema {
    const resolved = resolveAlias(type);
    switch (resolved.kind) {
      case "struct":
      case "union":
        return reference(resolved);
      case "bitset":
        return objectSchema(resolved);
      case "sequence":
        return listSchema(resolved.element, undefined, resolved.bound);
      case "array":
        return listSchema(rowOf(resolved), resolved.dimensions[0], resolved.dimensions[0]);
      case "map": {
        const items = [valueSchema(resolved.key), valueSchema(resolved.value)];
        const entry = { type: "array", items, minItems: 2, maxItems: 2 };
        return schema({ type: "array", items: entry, maxItems: resolved.bound });
      }
      default: {
        const annotations = annotationsOf(type, own);
        return schema({
          ...scalarSchema(resolved, annotations),
          default: annotations.default === undefined ? undefined : toJson(type, annotations.default),
          description: annotations.unit === undefined ? undefined : `Unit: ${annotations.unit}`,
        });
      }
    }
  }

  const definitions = named.map((type) => [keys.get(type), objectSchema(type as AggregateType)]);
  return schema({
    $schema: "http://json-schema.org/draft-07/schema#",
    title: root.name,
    ...objectSchema(root),
    definitions: definitions.length > 0 ? Object.fromEntries(definitions) : undefined,
  });
}

/** Each member of a union is there exactly when the discriminator selects it. */
function caseRules(union: UnionType): JsonSchema[] {
  const spellings = (label: unknown): JsonValue[] => {
    const json = toJson(union.discriminator, label);
    const asNumber = typeof label !== "string" && json !== label && Number.isSafeInteger(Number(label));
    return asNumber ? [json, Number(label)] : [json];
  };
  return union.members.map((member) => {
    const name = caseProperty(union, member);
    const others = union.members.filter((other) => member.isDefault && other !== member);
    const labels = (member.isDefault ? others.flatMap((other) => other.labels) : member.labels).flatMap(spellings);
    const listed = { properties: { discriminator: labels.length > 0 ? { enum: labels } : false } };
    const [present, absent] = [{ properties: { [name]: true }, required: [name] }, { properties: { [name]: false } }];
    const [ifListed, otherwise] = member.isDefault ? [absent, present] : [present, absent];
    // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's keyword, and not a function
    return { if: listed, then: ifListed, else: otherwise };
  });
}

function scalarSchema(type: Type, { min, max }: ValueAnnotations): JsonSchema {
  const limit = (value: number | bigint | undefined) => (value === undefined ? undefined : Number(value));
  if (isIntegerKind(type.kind) || type.kind === "bitmask") {
    const [least, most] = type.kind === "bitmask" ? integerRange("uint64", type.bitBound) : integerRange(type.kind);
    // A larger number has lost digits before it gets here, so it must come as a string.
    const minimum = Math.max(Number(min ?? least), Number.MIN_SAFE_INTEGER);
    const maximum = Math.min(Number(max ?? most), Number.MAX_SAFE_INTEGER);
    if (!isBigInt(type)) return { type: "integer", minimum, maximum };
    const pattern = least < 0 ? "^-?[0-9]{1,19}$" : "^[0-9]{1,20}$";
    return {
      anyOf: [
        { type: "string", pattern },
        { type: "integer", minimum, maximum },
      ],
    };
  }
  switch (type.kind) {
    case "boolean":
      return { type: "boolean" };
    case "char":
    case "wchar":
      return { type: "string", minLength: 1, maxLength: 1 };
    case "string":
    case "wstring":
      return schema({ type: "string", maxLength: type.bound });
    case "fixed":
      return { type: "string", pattern: "^[+-]?[0-9]*(\\.[0-9]*)?$" };
    case "enum":
      return { enum: [...type.literals.map(({ name }) => name), ...new Set(type.literals.map(({ value }) => value))] };
    default: {
      const finite = schema({ type: "number", minimum: limit(min), maximum: limit(max) });
      return { anyOf: [finite, { type: "string", pattern: "^(NaN|-?Infinity|-0)$" }] };
    }
  }
}
