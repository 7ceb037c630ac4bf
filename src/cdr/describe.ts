import { inspect } from "node:util";

/** Where a value lies in its parent: a member's name, an index, or a map's entry. */
export type Label = string | number | readonly [key: unknown, value: unknown];

/** A value as an error message shows it: short, on one line, and with control characters escaped. */
export function describeValue(value: unknown): string {
  const text = inspect(value, {
    depth: 0,
    maxArrayLength: 4,
    maxStringLength: 40,
    breakLength: Infinity,
    compact: true,
  });
  return text.length > 100 ? `${text.slice(0, 100)}...` : text;
}

/** `Plant::Series.samples[2].level`, with the middle of a very long path left out. */
export function describePath([root, ...labels]: readonly Label[]): string {
  const steps = labels.map((label) => {
    if (typeof label === "string") return /^\w+$/.test(label) ? `.${label}` : `[${describeValue(label)}]`;
    return `[${typeof label === "number" ? label : describeValue(label[0])}]`;
  });
  if (steps.length > 24) steps.splice(12, steps.length - 24, "..");
  return `${root}${steps.join("")}`;
}
