// A domain on the simulated network, with a record of all that was written and taken in it.
import * as dds from "dcps";
import { milliseconds, seconds } from "dcps";
import { loadTypes } from "dcps/codegen";
import { SimulatedNetwork } from "dcps/testing";
import { Chance } from "../support/chance.js";
import { watchOnly } from "../support/probes.js";
import { payloadOf } from "./invariants.js";
import { promisedReaders } from "./ledger.js";

const { EntryTypeSupport } = await loadTypes({
  text: "struct Entry { @key uint32 id; uint32 writer; uint32 seq; sequence<octet> bytes; };",
});

export const LEASE_MS = 1500;
const PRESENTATIONS = [
  {},
  {},
  { access_scope: dds.TOPIC_PRESENTATION_QOS, coherent_access: true },
  { access_scope: dds.GROUP_PRESENTATION_QOS, coherent_access: true, ordered_access: true },
];
/** Mismatches are meant, and a listener keeps them from being warned of. */
const EXPECTS_MISMATCHES = { on_offered_incompatible_qos() {}, on_requested_incompatible_qos() {} };

export class World {
  /** Those that have neither closed nor crashed. */
  nodes = [];
  /** Participants that only watch, as `dcps echo` does. */
  tools = [];
  /** All that ever were, by their numbers. */
  allNodes = [];
  writers = [];
  readers = [];
  pending = [];
  errors = [];
  story = [];

  constructor(seed) {
    const chance = new Chance(seed);
    /** In a calm world only tools fail, so nothing may be lost, and nothing reported. */
    this.isCalm = chance.happens(0.2);
    const conditions = {
      seed,
      latency: milliseconds(chance.pick([0.1, 2, 20])),
      jitter: milliseconds(chance.pick([0, 1, 40])),
      loss: this.isCalm ? 0 : chance.pick([0, 0.05, 0.2]),
      duplication: chance.pick([0, 0.1]),
    };
    this.chance = chance;
    this.network = new SimulatedNetwork(conditions);
    this.network.observe(({ link, bytes }) => {
      if (link === "udp" && bytes.length > 1472) this.errors.push(new Error(`a datagram has ${bytes.length} bytes`));
    });
    this.reorders = conditions.jitter.nanosec > 0;
    this.transports = chance.pick([["zmq"], ["udp"], ["zmq", "udp"]]);
    this.presentation = chance.pick(PRESENTATIONS);
    this.note("world", { ...conditions, isCalm: this.isCalm, presentation: this.presentation });
  }

  note(...words) {
    const text = words.map((word) => (typeof word === "object" ? JSON.stringify(word) : word));
    this.story.push(`${this.network.now.toFixed(1)} ms: ${text.join(" ")}`);
  }

  get awakeNodes() {
    return this.nodes.filter((node) => !node.wake);
  }

  get liveWriters() {
    return this.awakeNodes.flatMap((node) => node.writers);
  }

  get liveReaders() {
    return this.awakeNodes.flatMap((node) => node.readers);
  }

  async addNode() {
    const { chance, presentation } = this;
    const network = {
      name: `node${this.allNodes.length}`,
      transport: chance.pick(this.transports),
      lease_duration: milliseconds(LEASE_MS),
      limits: { send_window_bytes: chance.pick([8192, 1 << 22]) },
    };
    const participant = await this.network.factory.create_participant(0, { network }, EXPECTS_MISMATCHES);
    participant.on("error", (error) => this.errors.push(error));
    const side = (entity) => ({ entity, partition: "", moves: 0, movedAt: -Infinity });
    this.nodes.push({
      name: network.name,
      addedAt: this.network.now,
      participant,
      shared: participant.create_topic("Shared", EntryTypeSupport),
      exclusive: participant.create_topic("Exclusive", EntryTypeSupport),
      publisher: side(participant.create_publisher({ presentation })),
      subscriber: side(participant.create_subscriber({ presentation })),
      writers: [],
      readers: [],
    });
    this.allNodes.push(this.nodes.at(-1));
    this.note("join", network);
  }

  /** Its readers never take, so they soon fill up. One of them asks for more than any writer offers. */
  async addTool() {
    const network = { lease_duration: milliseconds(LEASE_MS) };
    const participant = await this.network.factory.create_participant(0, { network }, EXPECTS_MISMATCHES);
    watchOnly(participant);
    const topic = participant.create_topic("Shared", EntryTypeSupport);
    const qos = { ...qosOf({ reliable: true }), resource_limits: { max_samples: 3, max_samples_per_instance: 3 } };
    participant.create_subscriber().create_datareader(topic, qos);
    participant.create_subscriber().create_datareader(topic, { deadline: { period: seconds(1000) } });
    this.tools.push({ name: "tool", participant });
  }

  /** Resolves once the node has closed, and its count of undelivered samples is on record. */
  close(node, options) {
    for (const writer of node.writers) writer.isDeleted = true;
    return this.track(node.participant.close(options).then((result) => Object.assign(node, result)));
  }

  /** Notes which samples the call has claimed to be acknowledged. */
  waitForAcknowledgments(writer, maxWait) {
    const claim = { from: writer.reportedThrough, through: writer.samples.length };
    const calledAt = this.network.now;
    const waited = writer.entity.wait_for_acknowledgments(maxWait).then(
      // An earlier wait may have been rejected a few microtasks before this call, and noted here only after it.
      () =>
        writer.acknowledged.push(writer.reportedAt === calledAt ? { ...claim, from: writer.reportedThrough } : claim),
      (error) => {
        const isLoss = /never be acknowledged/.test(error.message);
        if (isLoss) Object.assign(writer, { reportedThrough: writer.samples.length, reportedAt: this.network.now });
        throw error;
      },
    );
    return this.track(waited);
  }

  addWriter(node) {
    const traits = { ...this.#traits(this.writers), depth: this.chance.pick([0, 0, 0, 1, 3]) };
    const strength = this.chance.below(3);
    const entity = node.publisher.entity.create_datawriter(topicOf(node, traits), {
      ...qosOf(traits),
      ownership_strength: { value: strength },
    });
    const writer = { ...traits, node, entity, strength, samples: [], keys: new Set() };
    Object.assign(writer, { moves: 0, movedAt: -Infinity, acknowledged: [], reportedThrough: 0 });
    entity.on("offered_incompatible_qos", (_, { last_policy_id }) => {
      if (last_policy_id === dds.DEADLINE_QOS_POLICY_ID) this.errors.push(new Error("A tool raised a writer's alarm"));
    });
    this.writers.push(writer);
    node.writers.push(writer);
    this.note(node.name, "adds writer", traits);
  }

  /** A reader with `room` takes only when told to, so that it fills up and holds its writers back. */
  addReader(node) {
    const traits = this.#traits(this.readers);
    traits.room = traits.reliable && !traits.exclusive && !this.isCalm && this.chance.happens(0.25) ? 8 : undefined;
    const limits = traits.room ? { max_samples: traits.room, max_samples_per_instance: traits.room } : {};
    const reader = { ...traits, node, addedAt: this.network.now, taken: new Map() };
    const listener = traits.room ? null : { on_data_available: () => this.take(reader) };
    const qos = { ...qosOf(traits), resource_limits: limits };
    reader.entity = node.subscriber.entity.create_datareader(topicOf(node, traits), qos, listener);
    this.readers.push(reader);
    node.readers.push(reader);
    this.note(node.name, "adds reader", traits);
  }

  /** Resolves once the write has succeeded or failed, which its record then tells. */
  write(writer, id, size, set) {
    const seq = writer.samples.length;
    const record = { seq, id, size, set, matched: writer.entity.get_matched_subscriptions() };
    const promised = promisedReaders(this, writer);
    const calledAt = this.network.now;
    record.isForOthers = writer.hasBudget || writer.node.publisher.partition !== "";
    writer.samples.push(record);
    writer.keys.add(id);
    const written = writer.entity.write({ id, writer: writer.number, seq, bytes: payloadOf(seq, size) });
    const accept = () => {
      // A write that waited for room is promised only to the readers that have not been lost meanwhile.
      const hasWaited = this.network.now > calledAt && !this.isCalm;
      const remaining = hasWaited && (writer.isDeleted ? [] : writer.entity.get_matched_subscriptions());
      const isUnchanged = !remaining || record.matched.every((handle) => remaining.includes(handle));
      Object.assign(record, { isAccepted: true, promisedTo: isUnchanged ? promised : [] });
    };
    return this.track(written.then(accept));
  }

  /** A call may wait in vain for room, outlive its writer, or name a key whose write has failed. */
  track(call) {
    const expected = [dds.RETCODE_TIMEOUT, dds.RETCODE_OUT_OF_RESOURCES, dds.RETCODE_ALREADY_DELETED];
    const settled = call.catch((error) => {
      if (!expected.includes(error.code) && !/not registered/.test(error.message)) this.errors.push(error);
    });
    this.pending.push(settled);
    return settled;
  }

  /** One at a time, as only then is the order across keys that of arrival. */
  take({ entity, node, taken }) {
    node.subscriber.entity.begin_access();
    for (let [sample] = entity.take(1); sample; [sample] = entity.take(1)) {
      const writer = this.writers[sample.data?.writer];
      if (!writer) continue;
      if (!taken.has(writer)) taken.set(writer, { samples: [], writtenBeforeFirst: writer.samples.length });
      taken.get(writer).samples.push(sample.data);
    }
    node.subscriber.entity.end_access();
  }

  /** Notes the count of lost samples, while the reader can still be asked. */
  retire(reader) {
    this.take(reader);
    reader.lost = reader.entity.get_sample_lost_status().total_count;
  }

  #traits(others) {
    const { chance } = this;
    const [reliable, durable, exclusive] = [0.85, 0.5, 0.25].map((share) => chance.happens(share));
    return { number: others.length, reliable, durable, exclusive };
  }
}

const topicOf = (node, { exclusive }) => (exclusive ? node.exclusive : node.shared);

function qosOf({ number, reliable, durable, exclusive, depth }) {
  return {
    user_data: { value: Uint8Array.of(number) },
    reliability: {
      kind: reliable ? dds.RELIABLE_RELIABILITY_QOS : dds.BEST_EFFORT_RELIABILITY_QOS,
      max_blocking_time: seconds(0.5),
    },
    durability: { kind: durable ? dds.TRANSIENT_LOCAL_DURABILITY_QOS : dds.VOLATILE_DURABILITY_QOS },
    ownership: { kind: exclusive ? dds.EXCLUSIVE_OWNERSHIP_QOS : dds.SHARED_OWNERSHIP_QOS },
    history: depth ? { depth } : { kind: dds.KEEP_ALL_HISTORY_QOS },
  };
}
