import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { BEST_EFFORT_RELIABILITY_QOS, seconds } from "dcps";
import { SimulatedNetwork } from "dcps/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { join, RELIABLE } from "../support/simulation.js";
import { BlobTypeSupport } from "../support/types.js";

/** The messages that come from one participant. */
function listen(name, participant) {
  const guid = participant.get_guid();
  const messages = [];
  const onMessage = (message) => message.participant === guid && messages.push(message);
  subscribe(name, onMessage);
  onTestFinished(() => void unsubscribe(name, onMessage));
  return messages;
}

test.each([
  ["deleted", (_, participant) => participant.close()],
  ["lease_expired", (network, participant) => network.crash(participant)],
])("a peer comes, matches, and goes as %s", async (reason, end) => {
  const network = new SimulatedNetwork();
  const a = await join(network);
  const [peers, endpoints, matches] = ["participant", "endpoint", "match"].map((name) =>
    listen(`dcps:${name}`, a.participant),
  );
  const b = await join(network, { qos: { network: { name: "pump" } } });
  const [guid, reader, writer] = [b.participant.get_guid(), a.reader().get_guid(), b.writer().get_guid()];
  await network.run_for(seconds(1));
  await end(network, b.participant);
  await network.run_for(seconds(60));
  const changes = (first, last, subject) => [
    { domain: 0, event: first, ...subject },
    { domain: 0, event: last, reason, ...subject },
  ];
  expect(peers).toMatchObject(changes("discovered", "removed", { guid, details: { name: "pump" } }));
  expect(endpoints).toMatchObject(
    changes("discovered", "removed", { role: "writer", guid: writer, topic: "Messages" }),
  );
  expect(matches).toMatchObject(changes("matched", "unmatched", { topic: "Messages", writer, reader }));
});

test("a mismatch is explained, and its warning is published too", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const network = new SimulatedNetwork();
  const [a, b, c] = [await join(network), await join(network), await join(network, { type: BlobTypeSupport })];
  const [matches, warnings] = ["match", "warning"].map((name) => listen(`dcps:${name}`, a.participant));
  a.reader(RELIABLE);
  b.writer({ reliability: { kind: BEST_EFFORT_RELIABILITY_QOS } });
  await network.run_for(seconds(1));
  c.writer(RELIABLE);
  await network.run_for(seconds(1));
  expect(matches).toMatchObject([
    { event: "mismatched", mismatches: [{ cause: "reliability", explanation: expect.stringMatching(/RELIABLE/) }] },
    { event: "mismatched", mismatches: [{ cause: "type" }] },
  ]);
  expect(warnings[0]).toMatchObject({
    domain: 0,
    message: expect.stringMatching(/DataReader on "Messages" cannot match/),
  });
});
