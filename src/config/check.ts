import { inspect } from "node:util";
import type { Ajv, ErrorObject } from "ajv";
import { lazyLoad } from "../base/lazy-load.js";
import { suggestion } from "../base/spelling.js";
import type { Schema } from "./schema.js";

export type Path = readonly (string | number)[];

/** The first thing wrong with a value. `message` names the field, what it holds and what is allowed. */
export interface ValidationError {
  readonly path: Path;
  readonly message: string;
}

/** The prefix of a secret key in its file. It lets a key that was pasted into a setting be recognized and hidden. */
export const SECRET_KEY_MARK = "dcps_secret_";
const SECRET_KEYS = new RegExp(`${SECRET_KEY_MARK}[0-9a-f]+`, "gi");

/** The schemas are the library's own, so ajv does not validate them. That would triple the cost of the first call. */
export const AJV_OPTIONS = { meta: false, validateSchema: false, strictTypes: false, messages: false, verbose: true };

export interface Validator {
  (value: unknown): boolean;
  errors?: ErrorObject[] | null;
}

const loadAjv = lazyLoad("the checker of settings", (): Ajv => {
  const library = require("ajv") as typeof import("ajv");
  return new library.Ajv({ ...AJV_OPTIONS, code: { optimize: false } });
});

/** Each schema object is compiled once, when it is first used. */
export function findValidationError(schema: Schema, value: unknown): ValidationError | undefined {
  return runValidator(loadAjv().compile(schema), value, []);
}

/** Checks `value`, whose own path is `root`. */
export function runValidator(validate: Validator, value: unknown, root: Path): ValidationError | undefined {
  // The last error is used, because an `anyOf` reports its branches first, and only its own schema has a title.
  const error = validate(value) ? undefined : validate.errors?.at(-1);
  return error && explain(error, root);
}

function explain({ instancePath, keyword, params, parentSchema, data }: ErrorObject, root: Path): ValidationError {
  const steps = instancePath.split("/").slice(1);
  const path = [...root, ...steps.map((step) => (/^\d+$/.test(step) ? Number(step) : step))];
  const schema = parentSchema as Schema;
  if (keyword === "additionalProperties") return unknownField(schema, path, params.additionalProperty);
  if (keyword === "required") {
    const missing: string = params.missingProperty;
    return {
      path,
      message: `${formatPath([...path, missing])} is missing. Give ${schema.properties?.[missing]?.title}.`,
    };
  }
  const hint = typeof data === "string" && schema.enum ? suggestion(data, schema.enum.map(String)) : "";
  return { path, message: `${formatPath(path)} is ${formatValue(data)}.${hint} Give ${schema.title}.` };
}

export function unknownField(schema: Schema, parent: Path, name: string): ValidationError {
  const known = Object.keys(schema.properties ?? {});
  return {
    path: [...parent, name],
    message: `${formatPath(parent)} has no field ${formatValue(name)}.${suggestion(name, known)} Its fields are ${known.join(", ")}.`,
  };
}

export function formatPath(path: Path): string {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`));
  return steps.join("").slice(1) || "the top level";
}

export function hideSecretKeys(text: string): string {
  return text.replace(SECRET_KEYS, "[a secret key]");
}

/** A user's value, short and on one line, with control characters escaped. */
export function formatValue(value: unknown): string {
  return hideSecretKeys(abridge(value));
}

function abridge(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value);
  return inspect(value, { depth: 1, maxArrayLength: 8, maxStringLength: 80, breakLength: Infinity });
}
