import { instrument } from "dcps/telemetry";
import { SimulatedNetwork } from "dcps/testing";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { join, range } from "../../support/simulation.js";
import { MessageTypeSupport } from "../../support/types.js";
import { registerSdk, unregisterSdk } from "../../telemetry/sdk.js";

afterEach(unregisterSdk);

test("topics beyond the limit share one series", async () => {
  const sdk = registerSdk();
  const { participant } = await join(new SimulatedNetwork());
  onTestFinished(instrument(participant));
  const publisher = participant.create_publisher();
  for (const index of range(1600)) {
    const writer = publisher.create_datawriter(participant.create_topic(`Topic${index}`, MessageTypeSupport));
    await writer.write({ id: 1, seq: 0 });
    publisher.delete_datawriter(writer);
  }
  expect(await sdk.valuesOf(true, "otel.metric.overflow")).toMatchObject({ "dcps.writer.samples": 100 });
});

test("an idle participant finds an SDK that is registered later", async () => {
  const { participant, reader } = await join(new SimulatedNetwork());
  onTestFinished(instrument(participant));
  await reader().wait_for_matched(0);
  const sdk = registerSdk();
  await vi.waitUntil(async () => "dcps.reader.matches" in (await sdk.valuesOf("Messages")), { timeout: 60_000 });
});
