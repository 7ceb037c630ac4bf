// Steps for the cases about what a writer accepts, delivers and gives up.
import * as dds from "../../src/index.js";
import type { CaseContext, PublisherQos, ReaderQos, SubscriberQos, WriterQos } from "./case-context.js";
import { ensure, equal, rejectionOf, rejects } from "./expect.js";
import { item, PATIENCE, type Reader, send, type Writer } from "./items.js";
import * as qos from "./qos.js";

const SHORT_LEASE_MS = 800;

/** Expects the operation to fail with this code, and with a message that holds the text. */
export async function failsWith(code: dds.ReturnCode_t, text: string, operation: Promise<unknown>): Promise<void> {
  await rejects(code, operation);
  const message = String(await rejectionOf(operation));
  ensure(message.includes(text), `an error that says "${text}", not "${message}"`);
}

/** Expects all the operations to fail with this code. */
export async function allReject(code: dds.ReturnCode_t, operations: readonly Promise<unknown>[]): Promise<void> {
  await Promise.all(operations.map((operation) => rejects(code, operation)));
}

/** Expects `wait_for_acknowledgments` to fail because the writer has given up this many samples. */
export function reportsLoss(writer: Writer, count: number, cause: string): Promise<void> {
  const text = `: ${count === 1 ? "1 sample" : `${count} samples`} will never be acknowledged: ${cause}`;
  return failsWith(dds.RETCODE_TIMEOUT, text, writer.wait_for_acknowledgments(PATIENCE));
}

/** Closes a participant, and expects it to count this many changes as undelivered. */
export async function closesWith(
  participant: dds.DomainParticipant,
  undelivered: number,
  max_wait = dds.DURATION_ZERO,
): Promise<void> {
  equal(await participant.close({ max_wait }), { undelivered });
}

/** A matched pair whose reader has room for one sample and holds "z0". It acknowledges no more until that is taken. */
export async function fullPair(
  t: CaseContext,
  writerQos: WriterQos = {},
  readerQos: ReaderQos = {},
  publisher = t.publisher(),
): Promise<{ writer: Writer; reader: Reader }> {
  const writer = t.writer(writerQos, publisher);
  const reader = t.reader({ ...qos.limits({ max_samples: 1 }), ...readerQos });
  await t.matched(writer, reader);
  await send(writer, "z0");
  return { writer, reader };
}

/** A reader on a participant of its own, whose lease ends soon after it is cut off. */
export async function remoteReader(t: CaseContext, readerQos: ReaderQos = {}) {
  const participant = await t.participant(qos.participantLease(SHORT_LEASE_MS));
  return t.reader(readerQos, participant.create_subscriber());
}

export function hostOf(reader: Reader): dds.DomainParticipant {
  return reader.get_subscriber().get_participant();
}

/** Waits until the writer no longer matches the reader, whatever the reader knows. */
export async function droppedBy(t: CaseContext, writer: Writer, reader: Reader): Promise<void> {
  await t.until(() => t.subscriptionHandle(writer, reader) === undefined);
}

/** QoS that puts a sample's label into the announcements of a group's endpoints, so that `t.lose(name)` loses them. */
export function labelled(name: string): PublisherQos & SubscriberQos {
  return { group_data: { value: Buffer.from(item(name).label) } };
}

/** A publisher on a participant of its own, which has these limits. */
export async function limitedPublisher(t: CaseContext, limits: Partial<dds.NetworkLimits>): Promise<dds.Publisher> {
  return (await t.participant({ network: { limits } })).create_publisher();
}

/** A label of this length takes more UDP datagrams than `trickle` lets through. */
export const LONG_LABEL = 1_000_000;

/** For a while, lets a participant receive only one large message in each second. */
export async function trickle(t: CaseContext, participant: dds.DomainParticipant, seconds: number): Promise<void> {
  const id = t.idOf(participant);
  let hasPassed = true;
  const stop = t.drop(({ to, bytes }) => {
    if (to !== id || bytes.length < 1000) return false;
    const drops = hasPassed;
    hasPassed = true;
    return drops;
  });
  for (let second = 0; second < seconds; second++) {
    await t.pass(1000);
    hasPassed = false;
  }
  stop();
}
