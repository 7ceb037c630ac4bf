// Slips that TypeScript would catch, made in plain JavaScript.
import { once } from "node:events";
import { seconds } from "dcps";
import { SimulatedNetwork } from "dcps/testing";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { join } from "../support/simulation.js";

let warnings;
beforeEach(() => {
  warnings = [];
  vi.spyOn(process, "emitWarning").mockImplementation((text) => warnings.push(text));
});
afterEach(() => vi.restoreAllMocks());

test.each(["on", "once", "addListener"])("%s warns once of an event that the entity never emits", async (add) => {
  const node = await join(new SimulatedNetwork());
  const [reader, writer] = [node.reader(), node.writer()];
  expect(reader[add]("on_data_available", () => {})).toBe(reader);
  reader[add]("on_data_available", () => {});
  writer[add]("data_available", () => {});
  node.participant[add]("publication_mached", () => {});
  expect(warnings).toEqual([
    expect.stringMatching(/^DataReader on "Messages" .* "on_data_available".* Did you mean "data_available"/),
    expect.stringMatching(/^DataWriter .* Its events are offered_deadline_missed, /),
    expect.stringContaining('Did you mean "publication_matched"'),
  ]);
  expect(reader.listenerCount("on_data_available")).toBe(2);
});

test("an entity's own events, its children's and those that node:events adds give no warning", async () => {
  const network = new SimulatedNetwork();
  const node = await join(network);
  const [reader, writer] = [node.reader(), node.writer()];
  node.topic.on("inconsistent_topic", () => {});
  writer.get_publisher().on("liveliness_lost", () => {});
  for (const entity of [reader.get_subscriber(), node.participant])
    entity.on("data_on_readers", () => {}).on("sample_lost", () => {});
  expect((await network.run_until(once(reader, "subscription_matched")))[0]).toBe(reader);
  expect(warnings).toEqual([]);
});

test("a handler keeps the context that eventemitter3 takes", async () => {
  const network = new SimulatedNetwork();
  const node = await join(network);
  const selves = [];
  function handler() {
    selves.push(this);
  }
  node.reader().on("subscription_matched", handler, network).once("subscription_matched", handler, node);
  node.writer();
  await network.run_for(seconds(1));
  expect(selves.map((self) => [network, node].indexOf(self))).toEqual([0, 1]);
});

test.each([[seconds(1)], [1000], [{ maxWait: seconds(1) }]])("close(%j) closes, and warns", async (options) => {
  const { participant } = await join(new SimulatedNetwork());
  expect(await participant.close(options)).toEqual({ undelivered: 0 });
  expect(warnings).toEqual([expect.stringContaining("close({ max_wait: seconds(1) })")]);
});

test.each([[null], [{}], [{ max_wait: seconds(1) }], ["SIGINT"]])("close(%j) gives no warning", async (options) => {
  const { participant } = await join(new SimulatedNetwork());
  expect(await participant.close(options)).toEqual({ undelivered: 0 });
  expect(warnings).toEqual([]);
});

test("a SimulatedNetwork takes null for no options", () => {
  expect(new SimulatedNetwork(null).now).toBe(0);
});
