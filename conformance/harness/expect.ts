import { inspect, isDeepStrictEqual } from "node:util";
import * as dds from "../../src/index.js";

/** The implementation did not do what the rule says. */
export class Violation extends Error {
  override readonly name = "Violation";
}

function print(value: unknown): string {
  return inspect(value, { depth: 4, breakLength: Infinity, compact: true });
}

export function ensure(holds: unknown, expectation: string): void {
  if (!holds) throw new Violation(`Expected ${expectation}.`);
}

export function equal(actual: unknown, expected: unknown, context?: string): void {
  if (isDeepStrictEqual(actual, expected)) return;
  throw new Violation(`Expected ${print(expected)}, got ${print(actual)}${context ? ` for ${context}` : ""}.`);
}

/** Entities have no public fields to compare, so only identity tells them apart. */
export function same(actual: unknown, expected: unknown): void {
  ensure(actual === expected, "the very same object");
}

export function sameMembers(actual: readonly unknown[], expected: readonly unknown[]): void {
  equal(actual.length, expected.length, "the length of the list");
  ensure(
    expected.every((member) => actual.includes(member)),
    "other members in the list",
  );
}

/** Compares the fields that `expected` names, and no others. */
export function has<T extends object>(actual: T | undefined, expected: Partial<T>): void {
  const names = Object.keys(expected) as (keyof T)[];
  equal(actual && Object.fromEntries(names.map((name) => [name, actual[name]])), expected);
}

export function found<T>(value: T | undefined, what = "a result"): T {
  if (value === undefined) throw new Violation(`Expected ${what}, got none.`);
  return value;
}

/** Something took too long. On the real network, the cases that run beside this one may be the cause. */
export class Overrun extends Violation {}

/** Allows a millisecond below `least`, for the rounding of timestamps. */
export function between(elapsed: number, least: number, most = Infinity): void {
  const range = most === Infinity ? `at least ${least}` : `${least} to ${most}`;
  const expected = `${range} ms to pass, not ${Math.round(elapsed)}`;
  if (elapsed > most) throw new Overrun(`Expected ${expected}.`);
  ensure(elapsed >= least - 1, expected);
}

/** Expects the operation to throw this code synchronously. */
export function refuses(code: dds.ReturnCode_t, operation: () => unknown): void {
  checkCode(thrownBy(operation), code);
}

/** Expects what the standard calls a nil result. In `dcps` that is a `DdsError`, with any code. */
export function yieldsNil(operation: () => unknown): void {
  const error = thrownBy(operation);
  ensure(error instanceof dds.DdsError, `a DdsError, not ${error ?? "success"}`);
}

export async function rejects(code: dds.ReturnCode_t, operation: Promise<unknown>): Promise<void> {
  checkCode(await rejectionOf(operation), code);
}

export function rejectionOf(operation: Promise<unknown>): Promise<unknown> {
  return operation.then(
    () => undefined,
    (error: unknown) => error,
  );
}

export function thrownBy(operation: () => unknown): unknown {
  try {
    operation();
    return undefined;
  } catch (error) {
    return error;
  }
}

function checkCode(error: unknown, code: dds.ReturnCode_t): void {
  if (error instanceof dds.DdsError && error.code === code) return;
  const [name] = Object.entries(dds).find(([key, value]) => key.startsWith("RETCODE_") && value === code) ?? [];
  throw new Violation(`Expected ${name}, got ${error ?? "success"}`);
}

/** Whether the entity's changed flag for this status is set. Reading the flag does not clear it. */
export function changed(entity: Pick<dds.Entity, "get_status_changes">, status: number): boolean {
  return (entity.get_status_changes() & status) !== 0;
}
