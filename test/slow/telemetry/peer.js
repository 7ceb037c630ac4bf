// node peer.js sender|receiver sample|request|message [BROKER]. It prints its spans and its metrics as JSON.
import { once } from "node:events";
import { TheParticipantFactory } from "dcps";
import { createConsumer, createProducer } from "dcps/delivery";
import { createReplier, createRequester } from "dcps/rpc";
import { instrument, traceSample } from "dcps/telemetry";
import { LOSSLESS } from "../../support/simulation.js";
import { MessageTypeSupport } from "../../support/types.js";
import { inSpan, registerSdk } from "../../telemetry/sdk.js";

const [role, kind, broker] = process.argv.slice(2);
const sdk = registerSdk();
const participant = await TheParticipantFactory.create_participant(0);
instrument(participant);
const topic = participant.create_topic("Jobs", MessageTypeSupport);
const service = { name: "Jobs", request: MessageTypeSupport, reply: MessageTypeSupport };
const job = { id: 1, seq: 0 };

const senders = {
  async sample() {
    const writer = participant.create_publisher().create_datawriter(topic, LOSSLESS);
    await writer.wait_for_matched();
    await inSpan("root", () => writer.write(job));
    await writer.wait_for_acknowledgments();
  },
  async request() {
    const requester = await createRequester(participant, service);
    await inSpan("root", () => requester.request(job));
  },
  async message() {
    const producer = await createProducer(topic, { broker, groups: ["workers"] });
    await inSpan("root", () => producer.send(job));
    await producer.flush();
  },
};

const receivers = {
  async sample() {
    for await (const sample of participant.create_subscriber().create_datareader(topic, LOSSLESS)) {
      return traceSample(sample, () => inSpan("work"));
    }
  },
  request: () => createReplier(participant, service, (request) => inSpan("work", () => request)),
  message: () =>
    createConsumer(topic, { broker, group: "workers" }, async (_, { attempt }) => {
      await inSpan("work");
      if (attempt === 1) throw new Error("Again.");
    }),
};

if (role === "sender") await senders[kind]();
else await Promise.all([receivers[kind](), once(process.stdin.resume(), "end")]);
await participant.close();
console.log(JSON.stringify({ spans: sdk.spans(), metrics: await sdk.valuesOf("Jobs") }));
