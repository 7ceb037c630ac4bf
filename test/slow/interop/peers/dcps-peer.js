// This package as a peer. Like the other vendors' peers, it takes a command on each line of its input:
//   writer|reader TYPE TOPIC [OPTION VALUE]...   replaces its one endpoint; see `qosOf` for the options
//   write|dispose|unregister KEY [VALUE [SIZE]]
//   assert_writer, assert_participant, flush, pause (for 100 ms), delete
//   traced COMMAND...   runs a command in a span, and prints "spans" with how many have ended. Only this peer has it.
// It prints "done" after each, and the events of `listener`, in JSON. It ends with its input.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import * as dds from "dcps";
import { extensible } from "../../../../generated/interop/extensible.js";
import { interop } from "../../../../generated/interop/types.js";

const LIVELINESS = {
  automatic: dds.AUTOMATIC_LIVELINESS_QOS,
  participant: dds.MANUAL_BY_PARTICIPANT_LIVELINESS_QOS,
  topic: dds.MANUAL_BY_TOPIC_LIVELINESS_QOS,
};
const words = (name) => ["Zürich 温度", "", name];
const extensibleMembers = (name, value) => ({ words: words(name), half: value / 2 });
const TYPES = {
  Keyed: {
    support: interop.KeyedTypeSupport,
    members: (_name, value, size) => ({ payload: new Uint8Array(size).map((_, index) => (index + value) % 251) }),
  },
  Rich: {
    support: interop.RichTypeSupport,
    members: (name, value) => ({
      words: words(name),
      choice: {
        discriminator: value % 3,
        ...[{ real: value / 2 }, { text: name }, { shorts: Int16Array.of(-1, 2, value) }][value % 3],
      },
      big: -(2n ** 60n) - BigInt(value),
    }),
  },
  Appendable: { support: extensible.AppendableTypeSupport, members: extensibleMembers },
  Mutable: { support: extensible.MutableTypeSupport, members: extensibleMembers },
};

function qosOf({ reliability, depth, durability, deadline, strength, liveliness = "automatic", lease }, isWriter) {
  const kind = reliability === "best_effort" ? dds.BEST_EFFORT_RELIABILITY_QOS : dds.RELIABLE_RELIABILITY_QOS;
  return {
    reliability: { kind, max_blocking_time: dds.seconds(30) },
    history: depth ? { kind: dds.KEEP_LAST_HISTORY_QOS, depth: Number(depth) } : { kind: dds.KEEP_ALL_HISTORY_QOS },
    ...(durability && { durability: { kind: dds.TRANSIENT_LOCAL_DURABILITY_QOS } }),
    ...(deadline && { deadline: { period: dds.milliseconds(Number(deadline)) } }),
    ...(lease && { liveliness: { kind: LIVELINESS[liveliness], lease_duration: dds.milliseconds(Number(lease)) } }),
    ...(strength && { ownership: { kind: dds.EXCLUSIVE_OWNERSHIP_QOS } }),
    ...(strength && isWriter && { ownership_strength: { value: Number(strength) } }),
    ...(isWriter && { writer_data_lifecycle: { autodispose_unregistered_instances: false } }),
  };
}

const report = (event, fields) => console.log(JSON.stringify({ event, ...fields }));
const sampleOf = (name, value = 0, size = 0) => ({ name, value, ...type.members(name, value, size) });
const onMatched = (_endpoint, status) => report("matched", { count: status.current_count });
const onIncompatible = (_endpoint, status) => report("incompatible", { policy: status.last_policy_id });

const listener = {
  on_publication_matched(writer, status) {
    if (options.write_on_match && status.current_count_change > 0) writer.write(sampleOf(options.write_on_match));
    onMatched(writer, status);
  },
  on_subscription_matched: onMatched,
  on_offered_incompatible_qos: onIncompatible,
  on_requested_incompatible_qos: onIncompatible,
  on_requested_deadline_missed: () => report("deadline_missed"),
  on_liveliness_changed: (_reader, status) => report("liveliness", { alive: status.alive_count }),
  on_data_available(reader) {
    for (const { data, key = data, info } of reader.take()) {
      if (data) {
        const size = data.payload?.length ?? 0;
        const isIntact = isDeepStrictEqual(data, sampleOf(data.name, data.value, size));
        report(isIntact ? "sample" : "damaged", { key: data.name, value: data.value, size });
      }
      if (info.instance_state === dds.NOT_ALIVE_DISPOSED_INSTANCE_STATE) report("disposed", { key: key.name });
      if (info.instance_state === dds.NOT_ALIVE_NO_WRITERS_INSTANCE_STATE) report("no_writers", { key: key.name });
    }
  },
};

function create(role, typeName, topicName, ...pairs) {
  participant.delete_contained_entities();
  type = TYPES[typeName];
  options = Object.fromEntries(pairs.flatMap((name, index) => (index % 2 ? [] : [[name, pairs[index + 1]]])));
  const topic = participant.create_topic(topicName, type.support);
  const group = { partition: { name: options.partition ? [options.partition] : [] } };
  endpoint =
    role === "writer"
      ? participant.create_publisher(group).create_datawriter(topic, qosOf(options, true), listener)
      : participant.create_subscriber(group).create_datareader(topic, qosOf(options, false), listener);
}

const COMMANDS = {
  writer: (...settings) => create("writer", ...settings),
  reader: (...settings) => create("reader", ...settings),
  write: (name, ...numbers) => endpoint.write(sampleOf(name, ...numbers.map(Number))),
  dispose: (name) => endpoint.dispose({ name }),
  unregister: (name) => endpoint.unregister_instance({ name }),
  assert_writer: () => endpoint.assert_liveliness(),
  assert_participant: () => participant.assert_liveliness(),
  flush: () => endpoint.wait_for_acknowledgments(dds.seconds(30)),
  pause: () => sleep(100),
  delete: () => participant.delete_contained_entities(),
  async traced(command, ...rest) {
    const [{ instrument }, { inSpan, registerSdk }] = await Promise.all([
      import("dcps/telemetry"),
      import("../../../telemetry/sdk.js"),
    ]);
    sdk ??= registerSdk();
    instrument(participant);
    await inSpan("root", () => COMMANDS[command](...rest));
    report("spans", { count: sdk.spans().length });
  },
};

const network = JSON.parse(process.argv[2] ?? "{}");
const participant = await dds.DomainParticipantFactory.get_instance().create_participant(0, { network });
let type;
let options;
let endpoint;
let sdk;
for await (const line of createInterface({ input: process.stdin })) {
  const [command, ...rest] = line.split(" ");
  await COMMANDS[command](...rest);
  report("done");
}
await participant.close();
