import type { Channel, Schema, TypedMcapRecord } from "@mcap/core";
import { TRANSIENT_LOCAL_DURABILITY_QOS } from "../../../index.js";
import { userDataWithHash } from "../../../ros/user-data.js";
import { printMessage } from "../../output.js";
import { type WriterDescription, writerDescribedBy } from "../../recording/format.js";
import type { McapInput } from "../../recording/mcap-input.js";

/** Describes a writer for a channel of another program, whose payloads are sent as they are. */
function foreignWriterOf(
  { id, topic, metadata }: Channel,
  { name, encoding, data }: Schema,
): WriterDescription | undefined {
  const guid = `channel ${id}`;
  if (encoding === "omgidl") {
    const isKeyed = /@key\b/i.test(Buffer.from(data).toString());
    return { guid, topicName: topic, typeName: name, isKeyed, qos: {}, type: undefined };
  }
  const [, inPackage, kind = "msg", message] = /^(\w+)\/(?:(\w+)\/)?(\w+)$/.exec(name) ?? [];
  if (!message) return undefined;
  // `ros2 bag` has the publishers' QoS as YAML. Humble gives a kind as a number, and later releases as a word.
  const isDurable = /durability: (1|transient_local)\b/.test(metadata.get("offered_qos_profiles") ?? "");
  const hash = metadata.get("topic_type_hash");
  const qos = {
    ...(isDurable && { durability: { kind: TRANSIENT_LOCAL_DURABILITY_QOS } as const }),
    ...(hash && { user_data: userDataWithHash(hash) }),
  };
  const topicName = `rt/${topic.replace(/^\//, "")}`;
  return {
    guid,
    topicName,
    typeName: `${inPackage}::${kind}::dds_::${message}_`,
    isKeyed: false,
    qos,
    type: undefined,
  };
}

/** What the channels of a file stand for, as far as it has been read. */
export class ChannelCatalog {
  eventsId: number | undefined;
  readonly byChannel = new Map<number, WriterDescription | undefined>();
  readonly byGuid = new Map<string, WriterDescription>();
  readonly #schemas = new Map<number, Schema>();

  constructor(private readonly input: McapInput) {}

  /** Gives the writer, if the record is a channel that can be replayed. */
  note(record: TypedMcapRecord): WriterDescription | undefined {
    if (record.type === "Schema") this.#schemas.set(record.id, record);
    if (record.type !== "Channel") return undefined;
    if (record.metadata.has("dcps.events")) this.eventsId = record.id;
    else if (!this.byChannel.has(record.id)) this.byChannel.set(record.id, this.#describe(record));
    const writer = this.byChannel.get(record.id);
    if (writer) this.byGuid.set(writer.guid, writer);
    return writer;
  }

  #describe(channel: Channel): WriterDescription | undefined {
    const schema = this.#schemas.get(channel.schemaId);
    const writer =
      this.input.parsing(() => writerDescribedBy(channel.metadata)) ??
      (channel.messageEncoding === "cdr" && schema ? foreignWriterOf(channel, schema) : undefined);
    if (!writer) printMessage(`leaving out ${JSON.stringify(channel.topic)}, which is not CDR of a named type.`);
    return writer;
  }
}
