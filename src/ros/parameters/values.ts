// The types of a parameter, and its values as JavaScript and as rcl_interfaces/msg/ParameterValue have them.
import { isTypedArray, isUint8Array } from "node:util/types";

/** The type of a parameter. */
export type ParameterType =
  | "bool"
  | "integer"
  | "double"
  | "string"
  | "byte_array"
  | "bool_array"
  | "integer_array"
  | "double_array"
  | "string_array";

/** What a parameter can hold. */
export type ParameterValue =
  | boolean
  | bigint
  | number
  | string
  | Uint8Array
  | readonly boolean[]
  | readonly bigint[]
  | readonly number[]
  | readonly string[];

/** The values of a parameter whose first is `[]`, by its type. */
export interface EmptyArrays {
  bool_array: readonly boolean[];
  double_array: readonly number[];
  string_array: readonly string[];
}

/** The values of a parameter whose first is `Value`: `number` for `1.5`. */
export type Widened<Value> = Value extends readonly (infer Element)[]
  ? readonly ([Element] extends [never] ? boolean | bigint | number | string : Widened<Element>)[]
  : Value extends Uint8Array
    ? Uint8Array
    : Value extends boolean
      ? boolean
      : Value extends bigint
        ? bigint
        : Value extends number
          ? number
          : string;

/** In the order of their codes, which start at 1. Each has the member of a ParameterValue that is named after it. */
export const PARAMETER_TYPES: readonly ParameterType[] = [
  "bool",
  "integer",
  "double",
  "string",
  "byte_array",
  "bool_array",
  "integer_array",
  "double_array",
  "string_array",
];
export const NOT_SET = 0;

export type ValueMessage = { readonly type: number } & Readonly<Record<`${ParameterType}_value`, unknown>>;

/** Gives the value as a parameter holds it, or undefined if it does not fit. */
type Conversion = (value: unknown) => ParameterValue | undefined;

const toBool = (value: unknown) => (typeof value === "boolean" ? value : undefined);
const toText = (value: unknown) => (typeof value === "string" && !value.includes("\0") ? value : undefined);
const toBytes = (value: unknown) => (isUint8Array(value) || isEmptyArray(value) ? Uint8Array.from(value) : undefined);

function toBigInt(value: unknown): bigint | undefined {
  if (Number.isSafeInteger(value)) return BigInt(value as number);
  return typeof value === "bigint" && BigInt.asIntN(64, value) === value ? value : undefined;
}

function toSafeInteger(value: unknown): number | undefined {
  const number = Number(toBigInt(value));
  return Number.isSafeInteger(number) ? number : undefined;
}

/** An integer is taken too, since JavaScript does not tell 2 from 2.0. */
function toDouble(value: unknown): number | undefined {
  return typeof value === "number" ? value : toSafeInteger(value);
}

function isEmptyArray(value: unknown): value is never[] {
  return Array.isArray(value) && value.length === 0;
}

function toArrayOf(toElement: Conversion): Conversion {
  return (value) => {
    const elements = Array.isArray(value) ? Array.from(value, toElement) : [undefined];
    return elements.includes(undefined) ? undefined : (elements as ParameterValue);
  };
}

/** The conversion for a parameter. An integer stays a number if it was declared with one, and is a bigint otherwise. */
export function conversionTo(type: ParameterType, declared: unknown): Conversion {
  const toInteger = typeof [declared].flat()[0] === "number" ? toSafeInteger : toBigInt;
  return {
    bool: toBool,
    integer: toInteger,
    double: toDouble,
    string: toText,
    byte_array: toBytes,
    bool_array: toArrayOf(toBool),
    integer_array: toArrayOf(toInteger),
    double_array: toArrayOf(toDouble),
    string_array: toArrayOf(toText),
  }[type];
}

const SCALAR_TYPES: Partial<Record<string, "bool" | "integer" | "double" | "string">> = {
  boolean: "bool",
  bigint: "integer",
  number: "double",
  string: "string",
};

/** The type that a value implies. Every number is a double, so that the type does not depend on the default. */
export function typeOfValue(value: unknown): ParameterType | undefined {
  if (isUint8Array(value)) return "byte_array";
  if (!Array.isArray(value)) return SCALAR_TYPES[typeof value];
  const element = SCALAR_TYPES[typeof value[0]];
  return element && `${element}_array`;
}

export function codeOf(type: ParameterType): number {
  return PARAMETER_TYPES.indexOf(type) + 1;
}

export function toMessage(type: ParameterType, value: ParameterValue): { type: number } {
  const wire = type.startsWith("integer") ? conversionTo(type, 0n)(value) : value;
  return { type: codeOf(type), [`${type}_value`]: wire };
}

/** Undefined if the message sets no value. */
export function fromMessage(message: ValueMessage): unknown {
  const type = PARAMETER_TYPES[message.type - 1];
  const value = type && message[`${type}_value`];
  return isTypedArray(value) && type !== "byte_array" ? [...value] : value;
}
