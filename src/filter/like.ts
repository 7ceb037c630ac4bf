import { ANY_CHARACTER, ANY_RUN, Glob } from "../qos/glob.js";

/** SQL's LIKE: `%` is any run of characters, and `_` exactly one. */
export function compileLike(pattern: string): (text: string) => boolean {
  if (pattern.includes("_")) {
    const glob = new Glob([...pattern].map((step) => (step === "%" ? ANY_RUN : step === "_" ? ANY_CHARACTER : step)));
    return (text) => glob.test(text);
  }
  const [prefix = "", ...middle] = pattern.split("%");
  const suffix = middle.pop();
  if (suffix === undefined) return (text) => text === pattern;
  return (text) => {
    if (!text.startsWith(prefix)) return false;
    let end = prefix.length;
    for (const piece of middle) {
      const found = text.indexOf(piece, end);
      if (found < 0) return false;
      end = found + piece.length;
    }
    return text.length - end >= suffix.length && text.endsWith(suffix);
  };
}
