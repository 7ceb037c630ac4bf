// `fan-out.js write|read OPTIONS`: one stream to several readers. With no `perSecond`, it goes as fast as it can.
import { setTimeout as sleep } from "node:timers/promises";
import * as dds from "dcps";
import { loadTypes } from "dcps/codegen";

const role = process.argv[2];
const { transport = "zmq", reliable, readers, count, size, perSecond = Infinity } = JSON.parse(process.argv[3]);
const { seconds } = dds;
const kind = reliable ? dds.RELIABLE_RELIABILITY_QOS : dds.BEST_EFFORT_RELIABILITY_QOS;
const qos = { reliability: { kind, max_blocking_time: seconds(30) }, history: { kind: dds.KEEP_ALL_HISTORY_QOS } };
const { BlobTypeSupport } = await loadTypes({ text: "struct Blob { uint32 seq; double at; sequence<octet> bytes; };" });
const network = { interface: "all", transport };
const participant = await dds.DomainParticipantFactory.get_instance().create_participant(0, { network });
const topic = participant.create_topic("Stream", BlobTypeSupport);

if (role === "write") {
  const writer = participant.create_publisher().create_datawriter(topic, qos);
  await writer.wait_for_matched(readers, seconds(30));
  const start = Date.now();
  for (let seq = 0; seq < count; seq++) {
    const early = start + (1000 * seq) / perSecond - Date.now();
    if (early > 0) await sleep(early);
    await writer.write({ seq, at: Date.now(), bytes: new Uint8Array(size).fill(seq) });
  }
  console.log(JSON.stringify(await participant.close({ max_wait: seconds(40) })));
} else {
  const tally = { inOrder: 0, longestDelay: 0 };
  const reader = participant.create_subscriber().create_datareader(topic, qos);
  reader.on("data_available", () => {
    for (const { data } of reader.take()) {
      if (data?.seq !== tally.inOrder || data.bytes.at(-1) !== (data.seq & 0xff)) continue;
      tally.inOrder++;
      tally.longestDelay = Math.max(tally.longestDelay, Date.now() - data.at);
    }
  });
  reader.on("subscription_matched", (_, { current_count }) => {
    if (current_count > 0) return;
    console.log(JSON.stringify(tally));
    void participant.close();
  });
}
