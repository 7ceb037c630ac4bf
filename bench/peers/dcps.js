import * as dds from "dcps";
import { Perf } from "../../generated/perf.js";
import { makeRequests, options, ready, report, role, roundTripMeter, throughputMeter } from "./meters.js";

// `curve` is a `network.security`.
const { size = 32, keys = 1, readers = 1, transport = "zmq", curve, oneIn, deadline, loans } = options;
const qos = {
  reliability: { kind: dds.RELIABLE_RELIABILITY_QOS, max_blocking_time: dds.seconds(10) },
  history: { kind: dds.KEEP_ALL_HISTORY_QOS },
  deadline: { period: dds.seconds(deadline ?? Infinity) },
};
const baggage = new Uint8Array(size - 12).fill(1);

const createdAt = performance.now();
const participant = await dds.DomainParticipantFactory.get_instance().create_participant(options.domain, {
  network: { transport, interface: "loopback", security: curve },
});
const topic = (name) => participant.create_topic(name, Perf.SampleTypeSupport);
const writerOn = (name) => participant.create_publisher().create_datawriter(topic(name), qos);

function readerOn(description, onSample) {
  return participant.create_subscriber().create_datareader(description, qos, {
    on_data_available(reader) {
      const samples = loans ? reader.take_loan() : reader.take();
      for (const { data } of samples) if (data) onSample(data);
      if (loans) reader.return_loan(samples);
    },
  });
}

const ECHO = { name: "Echo", request: Perf.SampleTypeSupport, reply: Perf.SampleTypeSupport };

const ROLES = {
  async pub() {
    const writer = writerOn("Data");
    await writer.wait_for_matched(readers);
    for (let seq = 0; ; seq++) await writer.write({ seq, key: seq % keys, baggage });
  },
  sub() {
    const count = throughputMeter();
    const data = topic("Data");
    const description = oneIn ? participant.create_contentfilteredtopic("Some", data, "key = 0") : data;
    readerOn(description, (sample) => count(sample.seq * sample.baggage[size - 13]));
  },
  async ping() {
    const writer = writerOn("Ping");
    const reader = readerOn(topic("Pong"), () => onPong());
    await Promise.all([writer.wait_for_matched(1), reader.wait_for_matched(1)]);
    const onPong = roundTripMeter(() => writer.write({ seq: 0, key: 0, baggage }));
  },
  pong() {
    const writer = writerOn("Pong");
    readerOn(topic("Ping"), (sample) => writer.write(sample));
  },
  async requester() {
    const { createRequester } = await import("dcps/rpc");
    const requester = await createRequester(participant, ECHO);
    await makeRequests(async (seq) => (await requester.request({ seq, key: 0, baggage })).seq);
  },
  async replier() {
    const { createReplier } = await import("dcps/rpc");
    await createReplier(participant, ECHO, async (request) => request);
  },
  resident() {
    const writer = writerOn("Data");
    writer.on("publication_matched", () => writer.write({ seq: 0, key: 0, baggage }));
  },
  joiner() {
    let match;
    // `performance.now()` counts from the start of the process.
    const reader = readerOn(topic("Data"), () => report({ match, firstSample: performance.now() }));
    reader.on("subscription_matched", () => {
      match = performance.now() - createdAt;
    });
  },
};

const running = ROLES[role]();
ready();
await running;
