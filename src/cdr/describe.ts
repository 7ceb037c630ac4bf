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

/** Edits, with a swap of neighbours as one, that turn `a` into `b`. */
function editDistance(a: string, b: string): number {
  let older: number[] = [];
  let last = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let row = 1; row <= a.length; row++) {
    const next = [row];
    const at = (line: number[], column: number) => line[column] ?? Infinity;
    for (let column = 1; column <= b.length; column++) {
      const replaced = at(last, column - 1) + (a[row - 1] === b[column - 1] ? 0 : 1);
      const swapped = a[row - 1] === b[column - 2] && a[row - 2] === b[column - 1];
      next.push(
        Math.min(
          replaced,
          at(last, column) + 1,
          at(next, column - 1) + 1,
          swapped ? at(older, column - 2) + 1 : Infinity,
        ),
      );
    }
    [older, last] = [last, next];
  }
  return last[b.length] ?? 0;
}

/** The candidate that `name` is most likely a misspelling of. */
export function nearestName(name: string, candidates: Iterable<string>): string | undefined {
  if (name.length > 100) return undefined;
  let best: string | undefined;
  let limit = Math.max(1, Math.floor(name.length / 3)) + 1;
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - name.length) >= limit) continue;
    const distance = editDistance(name.toLowerCase(), candidate.toLowerCase());
    if (distance < limit) [best, limit] = [candidate, distance];
  }
  return best;
}
