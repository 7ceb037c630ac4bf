// One end of an endless reliable stream: `stream-end.js write|read zmq|udp|shm LEASE_SECONDS`. It answers its parent.
import { setTimeout as sleep } from "node:timers/promises";
import { DomainParticipantFactory, DURATION_INFINITE, RELIABLE_RELIABILITY_QOS, seconds } from "dcps";
import { LOSSLESS } from "../../support/simulation.js";
import { BlobTypeSupport } from "../../support/types.js";

const DOMAIN = 80;
const PERIOD_MS = 10;
const [role, transport, lease] = process.argv.slice(2);
const network = { transport, interface: "all", lease_duration: seconds(Number(lease)) };
const participant = await DomainParticipantFactory.get_instance().create_participant(DOMAIN, { network });
const topic = participant.create_topic("Stream", BlobTypeSupport);
const qos = { ...LOSSLESS, reliability: { kind: RELIABLE_RELIABILITY_QOS, max_blocking_time: DURATION_INFINITE } };
/** `next` has the next number of each stream, by its writer's process id. */
const state = { matches: 0, unmatches: 0, next: {}, repeated: 0, missing: 0, lost: 0 };

function onMatched(_, { total_count, current_count }) {
  state.matches = current_count;
  state.unmatches = total_count - current_count;
}

async function write() {
  const writer = participant.create_publisher().create_datawriter(topic, qos, { on_publication_matched: onMatched });
  for (let seq = 0; process.connected; seq++) {
    await writer.write({ id: process.pid, seq, bytes: new Uint8Array(seq % 25 === 0 ? 10_000 : 10) });
    state.next[process.pid] = seq + 1;
    await sleep(PERIOD_MS);
  }
}

function read() {
  participant.create_subscriber().create_datareader(topic, qos, {
    on_subscription_matched: onMatched,
    on_sample_lost: (_, { total_count }) => Object.assign(state, { lost: total_count }),
    on_data_available(reader) {
      for (const { id, seq } of reader.take().flatMap(({ data }) => data ?? [])) {
        const skipped = seq - (state.next[id] ?? seq);
        if (skipped < 0) state.repeated++;
        else state.missing += skipped;
        state.next[id] = seq + 1;
      }
    },
  });
}

process.on("message", ({ blockMs }) => {
  if (blockMs) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, blockMs);
  process.send(state);
});
process.on("disconnect", () => process.exit());
process.send(state);
await (role === "write" ? write() : read());
