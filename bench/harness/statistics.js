export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Each field of the runs, as its median and its extremes. */
export function summarize(runs) {
  const spread = (values) => ({ median: median(values), min: Math.min(...values), max: Math.max(...values) });
  return Object.fromEntries(Object.keys(runs[0]).map((field) => [field, spread(runs.map((run) => run[field]))]));
}

export const rounded = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
