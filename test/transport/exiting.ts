import * as dds from "dcps";
import { expect, onTestFinished, vi } from "vitest";
import { newKeys } from "../curve/support.js";
import { startProgram } from "../support/programs.js";
import { collector, LOSSLESS, range } from "../support/simulation.js";
import { BlobTypeSupport } from "../support/types.js";
import "./compiled-types.js";

/** Gives the `network` of two participants that meet over that link. */
async function networksFor(link) {
  if (link !== "CURVE") return [{ transport: link }, { transport: link }];
  const [one, other] = await newKeys(2);
  return [{ security: one.allowing(other) }, { security: other.allowing(one) }];
}

/** A participant of this process, with a reader that collects all that comes. */
export async function startReader(domain, network, { qos = LOSSLESS, onFinished = onTestFinished } = {}) {
  const participant = await dds.TheParticipantFactory.create_participant(domain, { network });
  onFinished(() => participant.close());
  const listener = collector();
  const topic = participant.create_topic("Last", BlobTypeSupport);
  const reader = participant.create_subscriber().create_datareader(topic, qos, listener);
  return { participant, reader, samples: listener.samples };
}

/** Runs exiting-writer.js, and expects all that it wrote. */
export async function expectAllToArrive(domain, { link, whileExiting, ...plan }) {
  const [network, reading] = await networksFor(link);
  const reliability = plan.isBestEffort ? { kind: dds.BEST_EFFORT_RELIABILITY_QOS } : LOSSLESS.reliability;
  const { reader, samples } = await startReader(domain, reading, { qos: { ...LOSSLESS, reliability } });
  const writer = startProgram(["test/transport/exiting-writer.js", JSON.stringify({ domain, network, ...plan })]);
  await Promise.all([writer.printed("matched"), reader.wait_for_matched(1, dds.seconds(30))]);
  writer.child.stdin.write("go\n");
  whileExiting?.(reader, writer.child.pid);
  const { code, errors } = await writer.ended;
  expect([code, errors.includes("The planned failure")]).toEqual(plan.ending === "throw" ? [1, true] : [0, false]);
  await vi.waitFor(() => expect(samples.length).toBe(plan.count), { timeout: 10_000, interval: 5 });
  const isIntact = ({ seq, bytes }) => bytes.length === plan.size && bytes.every((byte) => byte === seq % 256);
  expect(samples.filter(isIntact).map(({ seq }) => seq)).toEqual(range(plan.count));
}
