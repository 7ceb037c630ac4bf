import { editDistance, nearestName, simplify } from "../base/nearest-name.js";

const MAX_WRONG_LETTERS = 2;
/** A swap puts two letters wrong. A misspelling refuses a file, so counting it as one would refuse more. */
const SWAP_COST = 2;

/** ` Did you mean "x"?` for the candidate that `name` most likely stands for, or "" if none is close. */
export function suggestion(name: string, candidates: Iterable<string>): string {
  const nearest = nearestName(name, candidates);
  return nearest === undefined ? "" : ` Did you mean "${nearest}"?`;
}

/** Stricter than a suggestion: `name` is a slip of the hand for one of `candidates`, not some other word. */
export function isMisspelling(name: string, candidates: readonly string[]): boolean {
  const typed = simplify(name);
  const isNear = (known: string) =>
    Math.abs(typed.length - known.length) <= MAX_WRONG_LETTERS &&
    editDistance(typed, known, SWAP_COST) <= MAX_WRONG_LETTERS;
  return candidates.map(simplify).some(isNear);
}
