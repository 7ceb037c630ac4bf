/** Turns `BEST_EFFORT_RELIABILITY_QOS` into `BEST_EFFORT`. */
export function shortKindName(kind: string): string {
  return kind.replace(/_[A-Z]+_(QOS|REPRESENTATION)$/, "");
}
