import { milliseconds } from "dcps";
import { createConsumer, createProducer } from "dcps/delivery";
import { SimulatedNetwork } from "dcps/testing";
import { join } from "../support/simulation.js";

const KEYS = 40;
export const message = (seq) => ({ id: seq % KEYS, seq });
export const seqsOf = (records) => records.map(({ seq }) => seq);
export const sortedSeqsOf = (records) => seqsOf(records).sort((a, b) => a - b);

export async function sendAll(producer, seqs) {
  for (const seq of seqs) await producer.send(message(seq));
}

/** Producers and consumers on a simulated network, each in a participant of its own, and a log of every handler call. */
export class World {
  log = [];
  #consumerCount = 0;

  constructor(options) {
    this.network = new SimulatedNetwork(options);
  }

  sleep(duration) {
    return this.network.run_for(milliseconds(duration));
  }

  async producer(options, node) {
    const { participant, topic } = await join(this.network, node);
    return Object.assign(await createProducer(topic, options), { participant });
  }

  /** `work` runs as the handler. Its calls are in `calls`, and those that returned in `handled`. */
  async consumer(options = {}, work = () => {}, node = undefined) {
    const { participant, topic } = await join(this.network, node);
    const name = this.#consumerCount++;
    const [calls, handled] = [[], []];
    const consumer = await createConsumer(topic, options, async (data, info) => {
      const record = { ...data, ...info, consumer: name, group: options.group, start: this.network.now };
      calls.push(record);
      this.log.push(record);
      await work(data, info);
      record.end = this.network.now;
      handled.push(record);
    });
    return Object.assign(consumer, { participant, name, calls, handled });
  }

  async consumers(count, options, work) {
    const consumers = [];
    while (consumers.length < count) consumers.push(await this.consumer(options, work));
    return consumers;
  }
}

export function groupBy(records, keyOf) {
  const groups = new Map();
  for (const record of records) if (!groups.get(keyOf(record))?.push(record)) groups.set(keyOf(record), [record]);
  return [...groups.values()];
}

/** The records that, repeats aside, came after a later message of their stream. */
export function outOfOrder(records, streamOf) {
  return groupBy(records, streamOf).flatMap((stream) => {
    const firsts = groupBy(stream, ({ seq }) => seq).map(([first]) => first);
    return firsts.filter(({ seq }, index) => index > 0 && seq < firsts[index - 1].seq);
  });
}

/** The records that began before the one before them in their stream had ended. */
export function overlapping(records, streamOf) {
  return groupBy(records, streamOf).flatMap((stream) =>
    stream.filter(({ start }, index) => start < stream[index - 1]?.end),
  );
}

export const byProducerAndKey = ({ producer, id }) => `${producer} ${id}`;
