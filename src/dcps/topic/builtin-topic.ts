import { DdsError, RETCODE_ILLEGAL_OPERATION } from "../../base/errors.js";
import type { InstanceHandle_t } from "../../base/handles.js";
import { createTypeSupport } from "../../cdr/create-type-support.js";
import type { PayloadCodec } from "../../cdr/payload-codec.js";
import type { Member, StructType } from "../../cdr/type-model.js";
import type { TypeSupport } from "../../cdr/type-support.js";
import type { DomainParticipant } from "../domain/participant.js";
import { checkArgument } from "../infrastructure/arguments.js";
import type { BuiltinTopicKey_t } from "./builtin-data.js";
import { TopicDescription, type TopicUser } from "./topic-description.js";

export interface Keyed {
  key: BuiltinTopicKey_t;
}

/** One discovered entity. `isGone` once it has left. */
export type BuiltinListener = (handle: InstanceHandle_t, data: Keyed, isGone: boolean) => void;

function notSerialized(): never {
  throw new DdsError(RETCODE_ILLEGAL_OPERATION, "Built-in topic data comes from discovery, and is never serialized.");
}

const CODEC: PayloadCodec<Keyed, Keyed> = {
  keyed: true,
  defaultEncoding: "XCDR1",
  writeSample: notSerialized,
  writeKey: notSerialized,
  readSample: notSerialized,
  readKey: notSerialized,
  keyHash: notSerialized,
  instanceKey: (sample) => (sample as Keyed).key.value.join(),
  copyKey(sample) {
    const value = (sample as Keyed | undefined)?.key?.value;
    checkArgument(Array.isArray(value), "The sample", sample, "built-in topic data, or its { key }");
    return { key: { value: [...value] } };
  },
};

/** The members that a query can name. */
function modelOf(typeName: string, textMembers: readonly string[]): StructType {
  const key: Member = {
    name: "key",
    id: 0,
    key: true,
    type: { kind: "array", element: { kind: "int32" }, dimensions: [3] },
  };
  const texts = textMembers.map((name, index): Member => ({ name, id: index + 1, type: { kind: "string" } }));
  return { kind: "struct", name: typeName, extensibility: "final", members: [key, ...texts] };
}

/** One of the four topics whose samples describe what discovery has found. */
export class BuiltinTopic extends TopicDescription<Keyed, Keyed> {
  readonly relatedTopic = undefined;
  readonly users = new Set<TopicUser>();
  readonly listeners = new Set<BuiltinListener>();
  readonly typeName: string;
  readonly type: TypeSupport<Keyed, Keyed>;

  constructor(
    readonly participant: DomainParticipant,
    readonly name: string,
    textMembers: readonly string[],
    readonly current: () => [InstanceHandle_t, Keyed][],
  ) {
    super();
    this.typeName = `DDS::${name.replace("DCPS", "")}BuiltinTopicData`;
    this.type = createTypeSupport(modelOf(this.typeName, textMembers), CODEC);
  }

  checkExists(): void {
    this.participant.checkExists();
  }

  tell(handle: InstanceHandle_t, describe: () => Keyed, isGone: boolean): void {
    for (const listener of this.listeners) listener(handle, describe(), isGone);
  }
}
