import { withDefaults } from "../cdr/default-value.js";
import { toJson } from "../cdr/json.js";
import type { TypeSupport } from "../cdr/type-support.js";

/** The members of `whole` that `part` has, at any depth. */
function pick(whole: unknown, part: unknown): unknown {
  if (Object.prototype.toString.call(part) !== "[object Object]" || typeof whole !== "object" || !whole) return whole;
  const members = Object.entries(part as object);
  return Object.fromEntries(members.map(([name, value]) => [name, pick(Reflect.get(whole, name), value)]));
}

/** The key members, as `to_json` gives them in a sample. */
export function keyToJson({ model }: TypeSupport, key: unknown): unknown {
  return pick(toJson(model, withDefaults(model, key)), key);
}
