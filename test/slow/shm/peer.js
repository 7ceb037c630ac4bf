// A participant that does what its parent tells it, and answers each order. Every byte of a sample is its number.
import * as dds from "dcps";
import { LOSSLESS } from "../../support/simulation.js";
import { BlobTypeSupport } from "../../support/types.js";

const { domain, role, network, user, isBestEffort, takes = "take" } = JSON.parse(process.argv[2]);
const participant = await dds.TheParticipantFactory.create_participant(domain, {
  network: { transport: "shm", ...network },
});
if (user) process.setuid(user);
const topic = participant.create_topic("Blobs", BlobTypeSupport);
const reliability = isBestEffort ? { kind: dds.BEST_EFFORT_RELIABILITY_QOS } : LOSSLESS.reliability;
const qos = { ...LOSSLESS, reliability };
const seen = { seqs: [], damaged: 0 };
const kept = [];

const isWhole = ({ seq, bytes }) => Buffer.alloc(bytes.length, seq).equals(bytes);

function note(samples) {
  for (const data of samples.flatMap((sample) => sample.data ?? [])) {
    seen.seqs.push(data.seq);
    if (!isWhole(data)) seen.damaged++;
  }
  return samples;
}

const TAKES = {
  take: (reader) => note(reader.take()),
  loan: (reader) => reader.return_loan(note(reader.take_loan())),
  keep: (reader) => kept.push(note(reader.take_loan())),
  late() {},
};

const endpoint =
  role === "writer"
    ? participant.create_publisher().create_datawriter(topic, qos)
    : participant.create_subscriber().create_datareader(topic, qos, { on_data_available: TAKES[takes] });

const ORDERS = {
  match: (count) => endpoint.wait_for_matched(count, dds.seconds(60)),
  async write({ from = 0, count, sizes }) {
    for (let seq = from; seq < from + count; seq++) {
      await endpoint.write({ id: 0, seq, bytes: Buffer.alloc(sizes[seq % sizes.length], seq) });
    }
    await endpoint.wait_for_acknowledgments().catch(() => {});
  },
  state() {
    if (takes === "late") note(endpoint.take());
    const details = participant
      .get_discovered_participants()
      .map((each) => participant.get_discovered_participant_details(each));
    const damagedLoans = kept.flat().filter(({ data }) => data && !isWhole(data)).length;
    return { ...seen, damagedLoans, links: details.map(({ link }) => link).sort() };
  },
  close: () => participant.close(),
};

process.on("message", async ([order, argument]) => process.send({ answer: await ORDERS[order](argument) }));
process.on("disconnect", () => process.exit());
process.send({});
