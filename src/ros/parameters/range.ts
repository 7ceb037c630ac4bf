import { checkArgument, checkOptions } from "../../dcps/extension.js";
import { conversionTo, type ParameterType } from "./values.js";

/** The values that a number may take. Both ends are allowed, and between them each `step` from `min`. */
export interface ParameterRange {
  readonly min: number | bigint;
  readonly max: number | bigint;
  /** Default: any value. */
  readonly step?: number | bigint | undefined;
}

/** rcl_interfaces/msg/IntegerRange or FloatingPointRange. */
export interface Range<Value> {
  readonly from_value: Value;
  readonly to_value: Value;
  readonly step: Value;
}

/** The ranges of a ParameterDescriptor. */
export interface Ranges {
  readonly integer_range: readonly Range<bigint>[];
  readonly floating_point_range: readonly Range<number>[];
}

/** The share of a step by which a double may miss it, as 0.1 + 0.2 misses 0.3. */
const TOLERANCE = 1e-6;

export function rangesOf(range: ParameterRange | undefined, type: ParameterType): Ranges {
  const none = { integer_range: [], floating_point_range: [] };
  if (range === undefined) return none;
  checkArgument(type === "integer" || type === "double", "The type", type, "a range only to an integer or a double");
  const { min, max, step = 0 } = checkOptions(range, ["min", "max", "step"]);
  const bounds = [min, max, step].map(conversionTo(type, 0n));
  const isValid = !bounds.includes(undefined) && min <= max && step >= 0;
  checkArgument(isValid, "The range", range, `a min up to a max, and any step from 0, all of type ${type}`);
  const [from_value, to_value, size] = bounds;
  const member = type === "integer" ? "integer_range" : "floating_point_range";
  return { ...none, [member]: [{ from_value, to_value, step: size }] };
}

/** Says which values are allowed, if `value` is not one of them. */
export function rangeProblem({ integer_range, floating_point_range }: Ranges, value: unknown): string | undefined {
  const range =
    integer_range.find((range) => !isAllowedInteger(range, BigInt(value as number))) ??
    floating_point_range.find((range) => !isAllowedDouble(range, value as number));
  return range && `from ${range.from_value} to ${range.to_value}${range.step ? `, in steps of ${range.step}` : ""}`;
}

function isAllowedInteger({ from_value, to_value, step }: Range<bigint>, value: bigint): boolean {
  if (value < from_value || value > to_value) return false;
  return step === 0n || value === to_value || (value - from_value) % step === 0n;
}

function isAllowedDouble({ from_value, to_value, step }: Range<number>, value: number): boolean {
  if (!(value >= from_value && value <= to_value)) return false;
  const steps = (value - from_value) / step;
  return step === 0 || value === to_value || Math.abs(steps - Math.round(steps)) < TOLERANCE;
}
