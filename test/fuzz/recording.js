// A participant's whole life as its peer receives it, to be replayed under other names.
import * as dds from "dcps";
import { milliseconds, seconds } from "dcps";
import { loadTypes } from "dcps/codegen";

const idl = (extra) => `
  enum Level { LOW, HIGH };
  union Value switch (Level) { case LOW: int16 small; case HIGH: sequence<double> large; };
  @mutable struct Report {
    @key string name; uint32 seq; @optional Value value; map<string, int32> tags; sequence<octet> bytes; ${extra}
  };`;

export const { ReportTypeSupport } = await loadTypes({ text: idl("") });
/** It differs, so that the peer has to ask for it. */
const newer = await loadTypes({ text: idl("wstring note; float grid[2][2];") });

export const PRESENTATION = { access_scope: dds.TOPIC_PRESENTATION_QOS, coherent_access: true };
export const QOS = {
  reliability: { kind: dds.RELIABLE_RELIABILITY_QOS },
  history: { kind: dds.KEEP_ALL_HISTORY_QOS },
  durability: { kind: dds.TRANSIENT_LOCAL_DURABILITY_QOS },
};

/** Joins `network`, uses every kind of submessage towards `peer`, and leaves. Gives what `peer` was sent. */
export async function recordLife(network, peer) {
  const participant = await network.factory.create_participant(0, {
    network: { transport: "udp", lease_duration: seconds(1) },
  });
  const [from, to] = [network.id_of(participant), network.id_of(peer)];
  const messages = new Map();
  const stop = network.observe((message) => {
    if (message.from === from && message.to === to) messages.set(message.bytes.toString("hex"), message.bytes);
  });
  const topic = participant.create_topic("Reports", newer.ReportTypeSupport);
  const publisher = participant.create_publisher({ presentation: PRESENTATION, partition: { name: ["", "a[b-c]*"] } });
  const writer = publisher.create_datawriter(topic, {
    ...QOS,
    history: { depth: 1 },
    lifespan: { duration: seconds(3600) },
    liveliness: { kind: dds.MANUAL_BY_PARTICIPANT_LIVELINESS_QOS, lease_duration: seconds(1) },
  });
  const write = (name, seq, size) => {
    const value = { discriminator: 1, large: [1, 2] };
    const tags = new Map([["unit", 7]]);
    return writer.write(newer.ReportTypeSupport.create({ name, seq, value, tags, bytes: new Uint8Array(size) }));
  };
  for (const name of ["a", "b", "b"]) await write(name, 0, 4);
  // Its first fragment is lost on the way, so that the reader asks for it.
  network.drop_next((message) => message.to === from && message.bytes.includes("fragment"));
  const reader = participant.create_subscriber().create_datareader(topic, QOS);
  await Promise.all([writer.wait_for_matched(1, seconds(5)), reader.wait_for_matched(1, seconds(5))]);
  for (const size of [0, 3000, 16]) {
    publisher.begin_coherent_changes();
    await write("c", size, size);
    publisher.end_coherent_changes();
    await write("d", size, 8);
    await network.run_for(milliseconds(5));
  }
  await writer.dispose({ name: "a" });
  await participant.close();
  await network.run_for(seconds(1));
  stop();
  return { prefix: Buffer.from(from, "hex"), messages: [...messages.values()] };
}

/** The recorded messages, as a new participant with this number would have sent them. */
export function renamed({ prefix, messages }, number) {
  return messages.map((message) => {
    const copy = Buffer.from(message);
    for (let at = copy.indexOf(prefix); at >= 0; at = copy.indexOf(prefix, at + 1))
      copy.writeUInt32BE(2 ** 31 + number, at + 8);
    return copy;
  });
}

/** A participant with something on the topic for every recorded message to reach. */
export async function createTarget(network, qos) {
  const ignore = () => {};
  const participant = await network.factory.create_participant(0, qos, {
    on_offered_incompatible_qos: ignore,
    on_requested_incompatible_qos: ignore,
    on_inconsistent_topic: ignore,
  });
  const topic = participant.create_topic("Reports", ReportTypeSupport);
  const writer = participant.create_publisher().create_datawriter(topic, QOS);
  await writer.write(ReportTypeSupport.create({ name: "fragmented", bytes: new Uint8Array(2000) }));
  const reader = participant.create_subscriber({ presentation: PRESENTATION }).create_datareader(topic, QOS);
  return { participant, topic, writer, reader };
}
