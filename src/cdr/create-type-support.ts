import { DdsError, RETCODE_BAD_PARAMETER } from "../base/errors.js";
import { complete } from "./default-value.js";
import { describeValue } from "./describe.js";
import { fromJson, toJson } from "./json.js";
import { checkJson } from "./json-check.js";
import { type JsonSchema, jsonSchemaOf } from "./json-schema.js";
import { deserializeAlone, serializeAlone } from "./lone-payloads.js";
import type { PayloadCodec } from "./payload-codec.js";
import { withScratchTarget } from "./scratch-target.js";
import type { AggregateType } from "./type-model.js";
import { TypeSupport } from "./type-support.js";

function refuse(expected: string, value: unknown): never {
  throw new DdsError(RETCODE_BAD_PARAMETER, `${expected}, not ${describeValue(value)}.`);
}

/** A TypeSupport around any codec, generated or hand-made. */
export function createTypeSupport<T, Key>(model: AggregateType, codec: PayloadCodec<T, Key>): TypeSupport<T, Key> {
  let schema: JsonSchema | undefined;
  const checked = (sample: unknown): T => {
    withScratchTarget((target) => codec.writeSample(target, sample, codec.defaultEncoding), undefined);
    return sample as T;
  };
  const members: Omit<TypeSupport<T, Key>, "get_type_name" | "register_type"> = {
    model,
    codec,
    create: (partial) => checked(complete(model, partial)),
    serialize(sample, options) {
      const encoding = options?.encoding ?? codec.defaultEncoding;
      if (typeof options === "string") refuse('The options must be an object such as { encoding: "XCDR2" }', options);
      if (encoding !== "XCDR1" && encoding !== "XCDR2") refuse('The encoding must be "XCDR1" or "XCDR2"', encoding);
      return serializeAlone(codec, sample, encoding);
    },
    deserialize(bytes) {
      if (!(bytes instanceof Uint8Array)) refuse("A payload must be a Uint8Array", bytes);
      return deserializeAlone(codec, bytes);
    },
    key_hash: (sample) => codec.keyHash(sample),
    get json_schema() {
      schema ??= jsonSchemaOf(model);
      return schema;
    },
    to_json: (sample) => toJson(model, checked(sample)),
    from_json(value) {
      checkJson(model, value);
      return checked(fromJson(model, value, [model.name]));
    },
  };
  return Object.setPrototypeOf(members, TypeSupport.prototype);
}
