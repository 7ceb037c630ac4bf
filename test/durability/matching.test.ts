import * as dds from "dcps";
import { describe, expect, test } from "vitest";
import { domain, keptByService, stored } from "./support.js";

const timeoutOf = (endpoint) => endpoint.wait_for_matched(1, dds.seconds(2)).catch(({ message }) => message);

describe("the TIMEOUT of wait_for_matched", () => {
  test.each([
    ["TRANSIENT", keptByService(), 1],
    ["PERSISTENT", stored(), 0],
  ])("tells a %s writer that a service is no reader", async (_, qos, services) => {
    const d = domain();
    await d.service();
    const { writer } = await d.writer(qos, { services });
    expect(await timeoutOf(writer)).toMatch(/service does not count as a reader.*wait_for_acknowledgments/);
  });

  test("tells a reader that a service is no writer", async () => {
    const d = domain();
    await d.service();
    await d.leave(keptByService(), "a1");
    const { reader } = await d.reader();
    expect(await timeoutOf(reader)).toMatch(/service does not count as a writer.*wait_for_historical_data/);
  });

  test("names no service if there is none, or if it does not concern the writer", async () => {
    const d = domain();
    expect(await timeoutOf((await d.writer(keptByService(), { services: 0 })).writer)).not.toContain("service");
    await d.service();
    expect(await timeoutOf((await d.writer({}, { services: 0 })).writer)).not.toContain("service");
  });
});
