/** ` Did you mean "x"?` for the candidate that `name` most likely stands for, or "" if none is close. */
export function suggestion(name: string, candidates: Iterable<string>): string {
  const nearest = nearestName(name, candidates);
  return nearest === undefined ? "" : ` Did you mean "${nearest}"?`;
}

function nearestName(name: string, candidates: Iterable<string>): string | undefined {
  const typed = simplify(name);
  let nearest: string | undefined;
  let least = Math.min(Math.max(2, typed.length / 3), typed.length / 2) + 0.1;
  for (const candidate of candidates) {
    const known = simplify(candidate);
    if (known === typed) return candidate;
    if (typed.length > 2 * known.length + 2) continue;
    // "reliable" stands for RELIABLE_RELIABILITY_QOS, however many letters it lacks.
    const distance = typed.length > 2 && known.startsWith(typed) ? 1.5 : editDistance(typed, known);
    if (distance < least) [nearest, least] = [candidate, distance];
  }
  return nearest;
}

/** Stricter than a suggestion: `name` is a slip of the hand for one of `candidates`, not some other word. */
export function isMisspelling(name: string, candidates: readonly string[]): boolean {
  const typed = simplify(name);
  return candidates
    .map(simplify)
    .some((known) => Math.abs(typed.length - known.length) <= 2 && editDistance(typed, known) <= 2);
}

function simplify(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, "");
}

function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let i = 0; i < a.length; i++) {
    let left = i + 1;
    const row = [left];
    for (let j = 0; j < b.length; j++) {
      left = Math.min(left + 1, (above[j + 1] ?? 0) + 1, (above[j] ?? 0) + (a[i] === b[j] ? 0 : 1));
      row.push(left);
    }
    above = row;
  }
  return above[b.length] ?? 0;
}
