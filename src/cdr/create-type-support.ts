import { DdsError, RETCODE_UNSUPPORTED } from "../base/errors.js";
import type { PayloadCodec } from "./payload-codec.js";
import type { AggregateType } from "./type-model.js";
import type { TypeSupport } from "./type-support.js";

/** A TypeSupport around any codec, generated or hand-made. */
export function createTypeSupport<T, Key>(model: AggregateType, codec: PayloadCodec<T, Key>): TypeSupport<T, Key> {
  const unsupported = (): never => {
    throw new DdsError(RETCODE_UNSUPPORTED, `${model.name} can only be written and read.`);
  };
  return {
    model,
    codec,
    get_type_name: () => model.name,
    register_type(participant, name) {
      participant.register_type_support(this, name);
    },
    key_hash: (sample) => codec.keyHash(sample),
    json_schema: {},
    create: unsupported,
    serialize: unsupported,
    deserialize: unsupported,
    to_json: unsupported,
    from_json: unsupported,
  };
}
