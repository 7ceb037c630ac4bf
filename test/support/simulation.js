import { KEEP_ALL_HISTORY_QOS, RELIABLE_RELIABILITY_QOS, seconds } from "dcps";
import { SimulatedNetwork } from "dcps/testing";
import { MessageTypeSupport } from "./types.js";

export const RELIABLE = { reliability: { kind: RELIABLE_RELIABILITY_QOS, max_blocking_time: seconds(30) } };
export const LOSSLESS = { ...RELIABLE, history: { kind: KEEP_ALL_HISTORY_QOS } };

export const range = (count, from = 0) => Array.from({ length: count }, (_, index) => from + index);
export const takeData = (reader) => reader.take().flatMap(({ data }) => data ?? []);
export const takeSeqs = (reader) => takeData(reader).map(({ seq }) => seq);

/** A participant with one topic, and short ways to put writers and readers on it. */
export async function join(network, { type = MessageTypeSupport, qos } = {}) {
  const participant = await network.factory.create_participant(0, qos);
  const topic = participant.create_topic("Messages", type);
  return {
    participant,
    topic,
    writer: (writerQos, listener) => participant.create_publisher().create_datawriter(topic, writerQos, listener),
    reader: (readerQos, listener) => participant.create_subscriber().create_datareader(topic, readerQos, listener),
  };
}

/** A writer and a reader in two participants, matched and quiet. */
export async function matchedPair({ network: options, writer: writerQos, reader: readerQos, listener, ...node } = {}) {
  const network = new SimulatedNetwork(options);
  const [a, b] = [await join(network, node), await join(network, node)];
  const [writer, reader] = [a.writer(writerQos), b.reader(readerQos, listener)];
  await Promise.all([writer.wait_for_matched(1, seconds(30)), reader.wait_for_matched(1, seconds(30))]);
  await network.run_for(seconds(1));
  return { network, a, b, writer, reader };
}

/** A listener that takes everything, and the samples that it has taken. */
export function collector() {
  const samples = [];
  return {
    samples,
    on_data_available(reader) {
      for (const data of takeData(reader)) samples.push(data);
    },
  };
}
