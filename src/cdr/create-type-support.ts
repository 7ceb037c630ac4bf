import { DdsError, RETCODE_BAD_PARAMETER } from "../base/errors.js";
import { complete } from "./default-value.js";
import { describeValue } from "./describe.js";
import { GeneratedCodec, type ReadFunction, type TypeFunctions, type WriteFunction } from "./generated-codec.js";
import { fromJson, toJson } from "./json.js";
import { checkJson, type JsonSchema, jsonSchemaOf } from "./json-schema.js";
import type { Encoding, PayloadCodec, PayloadTarget } from "./payload-codec.js";
import { withScratchTarget } from "./scratch-target.js";
import type { AggregateType } from "./type-model.js";
import type { TypeSupport } from "./type-support.js";

const POOL_BYTES = 8 * 1024;
let pool = new ArrayBuffer(0);
let poolUsed = 0;

/** A copy of the payload. Small ones share a buffer, as Node's do: one each costs more than serializing. */
function copyPayload({ bytes, start, end }: PayloadTarget): Uint8Array {
  const length = end - start;
  if (length > POOL_BYTES / 8) return new Uint8Array(bytes.subarray(start, end));
  if (poolUsed + length > pool.byteLength) {
    pool = new ArrayBuffer(POOL_BYTES);
    poolUsed = 0;
  }
  const copy = new Uint8Array(pool, poolUsed, length);
  poolUsed += (length + 7) & ~7;
  for (let index = 0; index < length; index++) copy[index] = bytes[start + index] as number;
  return copy;
}

function refuse(expected: string, value: unknown): never {
  throw new DdsError(RETCODE_BAD_PARAMETER, `${expected}, not ${describeValue(value)}.`);
}

/** A TypeSupport around any codec, generated or hand-made. */
export function createTypeSupport<T, Key>(model: AggregateType, codec: PayloadCodec<T, Key>): TypeSupport<T, Key> {
  let schema: JsonSchema | undefined;
  const serializeAs = (encoding: Encoding) => (target: PayloadTarget, sample: unknown) => {
    codec.writeSample(target, sample, encoding);
    return copyPayload(target);
  };
  const [asXcdr1, asXcdr2] = [serializeAs("XCDR1"), serializeAs("XCDR2")];
  const checked = (sample: unknown): T => {
    withScratchTarget((target) => codec.writeSample(target, sample, codec.defaultEncoding), undefined);
    return sample as T;
  };
  const support: TypeSupport<T, Key> = {
    model,
    codec,
    get_type_name: () => model.name,
    register_type: (participant, name) => participant.register_type_support(support, name),
    create: (partial) => checked(complete(model, partial)),
    serialize(sample, options) {
      const encoding = options?.encoding ?? codec.defaultEncoding;
      if (typeof options === "string") refuse('The options must be an object such as { encoding: "XCDR2" }', options);
      if (encoding !== "XCDR1" && encoding !== "XCDR2") refuse('The encoding must be "XCDR1" or "XCDR2"', encoding);
      return withScratchTarget(encoding === "XCDR1" ? asXcdr1 : asXcdr2, sample);
    },
    deserialize(bytes) {
      if (!(bytes instanceof Uint8Array)) refuse("A payload must be a Uint8Array", bytes);
      const buffer = bytes instanceof Buffer ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
      return codec.readSample(buffer, 0, bytes.length, false);
    },
    key_hash: (sample) => codec.keyHash(sample),
    get json_schema() {
      schema ??= jsonSchemaOf(model);
      return schema;
    },
    to_json: (sample) => toJson(model, checked(sample)),
    from_json(value) {
      checkJson(model, value);
      return checked(fromJson(model, value));
    },
  };
  return support;
}

/** For generated code: the TypeSupport of a struct or union. */
export function defineType<T, Key>(model: AggregateType, functions: TypeFunctions<T, Key>): TypeSupport<T, Key> {
  return createTypeSupport(model, new GeneratedCodec(model, functions));
}

/** For generated code: what it needs of a struct or union that another file declares. */
export function importType<T, Key, Kind extends AggregateType["kind"]>(
  support: TypeSupport<T, Key>,
  kind: Kind,
): [model: AggregateType & { kind: Kind }, write: WriteFunction, read: ReadFunction<T>] {
  if (!(support?.codec instanceof GeneratedCodec) || support.model.kind !== kind) {
    throw new DdsError(RETCODE_BAD_PARAMETER, "Generated files do not belong together. Run `dcps gen` on them again.");
  }
  const { write, read } = support.codec.functions as TypeFunctions<T, Key>;
  return [support.model as AggregateType & { kind: Kind }, write, read];
}
