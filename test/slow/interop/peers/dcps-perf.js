// The other end of `ddsperf`: node dcps-perf.js pub|sub COUNT. Prints one event in JSON when it has finished.
import * as dds from "dcps";
import { KeyedSeqTypeSupport } from "../../../../generated/interop/ddsperf.js";

const [role, count] = [process.argv[2], Number(process.argv[3])];
const participant = await dds.DomainParticipantFactory.get_instance().create_participant(0);
const topic = participant.create_topic("DDSPerfRDataKS", KeyedSeqTypeSupport);
const qos = {
  reliability: { kind: dds.RELIABLE_RELIABILITY_QOS, max_blocking_time: dds.seconds(30) },
  history: { kind: dds.KEEP_ALL_HISTORY_QOS },
};

async function publish() {
  const writer = participant.create_publisher().create_datawriter(topic, qos);
  await writer.wait_for_matched(1, dds.seconds(20));
  const baggage = new Uint8Array(20);
  const start = performance.now();
  for (let seq = 0; seq < count; seq++) await writer.write({ seq, keyval: 0, baggage });
  await writer.wait_for_acknowledgments(dds.seconds(30));
  return { milliseconds: performance.now() - start };
}

function subscribe() {
  return new Promise((resolve) => {
    const result = { received: 0, gaps: 0 };
    let next;
    participant.create_subscriber().create_datareader(topic, qos, {
      on_data_available(reader) {
        for (const { data } of reader.take()) {
          if (!data) continue;
          if (data.seq !== (next ?? data.seq)) result.gaps++;
          next = data.seq + 1;
          if (++result.received === count) resolve({ ...result });
        }
      },
    });
  });
}

console.log(JSON.stringify({ event: "finished", ...(await (role === "pub" ? publish() : subscribe())) }));
await participant.close();
