import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join as joinPath } from "node:path";
import * as dds from "dcps";
import { DurabilityService } from "dcps/durability";
import { SimulatedNetwork } from "dcps/testing";
import { onTestFinished, vi } from "vitest";
import { matchesOf } from "../support/probes.js";
import { join, LOSSLESS, RELIABLE } from "../support/simulation.js";

export const TRANSIENT = { durability: { kind: dds.TRANSIENT_DURABILITY_QOS } };
export const PERSISTENT = { durability: { kind: dds.PERSISTENT_DURABILITY_QOS } };
export const KEEP_ALL = { history_kind: dds.KEEP_ALL_HISTORY_QOS };
export const PATIENCE = dds.seconds(30);

/** A writer whose data outlives it. */
export const keptByService = (durability_service = {}, more = {}) => ({
  ...RELIABLE,
  ...TRANSIENT,
  durability_service,
  writer_data_lifecycle: { autodispose_unregistered_instances: false },
  ...more,
});
export const stored = (service, more) => keptByService(service, { ...PERSISTENT, ...more });

export function scratchDirectory() {
  const directory = mkdtempSync(joinPath(tmpdir(), "dcps-durability-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** `"a1 b2"` stands for `{ id: 10, seq: 1 }` and `{ id: 11, seq: 2 }`. */
export const message = (name) => ({ id: Number.parseInt(name[0], 36), seq: Number(name.slice(1)) });

export async function send(writer, names) {
  for (const name of names.split(" ")) await writer.write(message(name));
}

/** Instance by instance. A sample with no data is its instance's letter and a dash. */
export function namesOf(samples) {
  const names = samples.map(({ data, key }) => (data ?? key).id.toString(36) + (data?.seq ?? "-"));
  return names.sort((a, b) => a[0].localeCompare(b[0])).join(" ");
}

/** A simulated domain, with the library's warnings collected instead of printed. */
export function domain(options) {
  const network = new SimulatedNetwork(options);
  const warnings = [];
  const spy = vi.spyOn(process, "emitWarning").mockImplementation((text) => warnings.push(text));
  onTestFinished(() => spy.mockRestore());
  const pass = (seconds) => network.run_for(dds.seconds(seconds));

  async function service(options, qos) {
    const participant = await network.factory.create_participant(0, qos);
    const started = await DurabilityService.start(participant, options);
    onTestFinished(() => started.close());
    return participant;
  }

  /** A new participant whose writer has been matched by that many services and readers. */
  async function writer(qos, { services = 1, readers = 0, publisher, ...node } = {}) {
    const { participant, topic } = await join(network, node);
    const created = participant.create_publisher(publisher).create_datawriter(topic, qos);
    // No status of a writer tells of services.
    await network.run_until(() => matchesOf(created).filter(({ role }) => role === "barrier").length >= services);
    await created.wait_for_matched(readers, PATIENCE);
    return { participant, writer: created };
  }

  async function reader(qos, { subscriber, ...node } = {}) {
    const { participant, topic } = await join(network, node);
    const requested = { ...LOSSLESS, ...TRANSIENT, ...qos };
    return { participant, reader: participant.create_subscriber(subscriber).create_datareader(topic, requested) };
  }

  /** Writes from a participant that then leaves. */
  async function leave(qos, names, options) {
    const source = await writer(qos, options);
    await send(source.writer, names);
    await source.participant.close();
    await pass(0.5);
  }

  /** What a reader that joins now has once `wait_for_historical_data` resolves. */
  async function history(qos, options) {
    const late = await reader(qos, options);
    await late.reader.wait_for_historical_data(PATIENCE);
    const samples = late.reader.take();
    await late.participant.close();
    return samples;
  }

  const served = async (qos, options) => namesOf(await history(qos, options));
  return { network, warnings, pass, service, writer, reader, leave, history, served };
}
