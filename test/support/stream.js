// A program for tests between real processes: `stream.js write|read DOMAIN COUNT [zmq|udp]`.
// The reader checks that each key's samples come once and in order.
import { DomainParticipantFactory, KEEP_ALL_HISTORY_QOS, RELIABLE_RELIABILITY_QOS, seconds } from "dcps";
import { loadTypes } from "dcps/codegen";

const KEYS = 100;
const [role, domain, total, transport = "zmq"] = process.argv.slice(2);
const count = Number(total);
const qos = {
  reliability: { kind: RELIABLE_RELIABILITY_QOS, max_blocking_time: seconds(30) },
  history: { kind: KEEP_ALL_HISTORY_QOS },
};

const { ItemTypeSupport } = await loadTypes({ text: "struct Item { @key uint32 id; uint32 seq; string label; };" });
const factory = DomainParticipantFactory.get_instance();
const participant = await factory.create_participant(Number(domain), { network: { transport } });
const topic = participant.create_topic("Items", ItemTypeSupport);

if (role === "write") {
  const writer = participant.create_publisher().create_datawriter(topic, qos);
  console.log("ready");
  await writer.wait_for_matched(1, seconds(30));
  for (let index = 0; index < count; index++) {
    await writer.write({ id: index % KEYS, seq: Math.floor(index / KEYS), label: "item" });
  }
  console.log(JSON.stringify(await participant.close({ max_wait: seconds(30) })));
} else {
  const next = new Array(KEYS).fill(0);
  const tally = { received: 0, outOfOrder: 0, lost: 0 };
  participant.create_subscriber().create_datareader(topic, qos, {
    on_data_available(reader) {
      for (const { data } of reader.take()) {
        if (!data) continue;
        if (data.seq !== next[data.id]++ || data.label !== "item") tally.outOfOrder++;
        tally.received++;
      }
    },
    on_sample_lost(_reader, { total_count }) {
      tally.lost = total_count;
    },
    async on_subscription_matched(_reader, { current_count }) {
      if (current_count > 0) return;
      await participant.close();
      console.log(JSON.stringify(tally));
    },
  });
  console.log("ready");
}
