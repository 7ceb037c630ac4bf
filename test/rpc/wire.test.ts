// The enhanced mapping of DDS-RPC, as plain writers and readers see it.
import * as dds from "dcps";
import { expect, test, vi } from "vitest";
import { LOSSLESS, range } from "../support/simulation.js";
import { AnswerTypeSupport, domain, echo, follow, QuestionTypeSupport, question } from "./support.js";

const { seconds } = dds;

async function plain(d) {
  const participant = await d.join();
  const topics = {
    requests: participant.create_topic("Test/Ask_Request", QuestionTypeSupport),
    replies: participant.create_topic("Test/Ask_Reply", AnswerTypeSupport),
  };
  return {
    writer: (topic) => participant.create_publisher().create_datawriter(topics[topic], LOSSLESS),
    reader: (topic) => participant.create_subscriber().create_datareader(topics[topic], LOSSLESS),
  };
}

test("a plain reader and writer can be the replier, and are sent no notice", async () => {
  const d = domain();
  const peer = await plain(d);
  const [requests, replies] = [peer.reader("requests"), peer.writer("replies")];
  const requester = await d.requester();
  const reply = follow(requester.request(question(1)));
  await expect(requester.request(question(2), { max_wait: seconds(2) })).rejects.toThrow(/TIMEOUT/);
  await d.network.run_for(seconds(1));
  const samples = requests.take();
  expect(samples.map(({ data }) => data.n)).toEqual([1, 2]);
  const identity = samples[0].info.sample_identity;
  const answer = (by, related_sample_identity) =>
    replies.write_w_params({ n: 1, by, bytes: [] }, { related_sample_identity });
  await answer("none", undefined);
  await answer("another's", { ...identity, writer_guid: replies.get_guid() });
  await answer("right", identity);
  await answer("second", identity);
  await d.network.run_until(() => reply.isSettled);
  expect(reply.value.by).toBe("right");
});

test("a plain writer and reader can be the requester, though the reader comes late", async () => {
  const d = domain();
  await d.replier(echo());
  const peer = await plain(d);
  const requests = peer.writer("requests");
  await requests.wait_for_matched(1, seconds(5));
  const identity = await requests.write_w_params(question(5));
  await d.network.run_for(seconds(1));
  const replies = peer.reader("replies");
  await d.network.run_for(seconds(1));
  expect(replies.take().map(({ data, info }) => [data.n, info.related_sample_identity])).toEqual([[5, identity]]);
});

test("a plain requester is not sent a made-up reply when the handler throws", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const d = domain();
  await d.replier(() => Promise.reject(new Error("no fuel")));
  const peer = await plain(d);
  const [requests, replies] = [peer.writer("requests"), peer.reader("replies")];
  await d.network.run_for(seconds(1));
  await requests.write(question(5));
  await d.network.run_for(seconds(1));
  expect(replies.take()).toEqual([]);
  expect(warn.mock.calls).toEqual([
    [expect.stringMatching(/gets no reply/), { type: "DdsWarning", detail: "no fuel" }],
  ]);
  warn.mockRestore();
});

test("a reader that is no peer sees every request or reply, and is never taken for a replier", async () => {
  const d = domain();
  const [requests, replies] = [(await plain(d)).reader("requests"), (await plain(d)).reader("replies")];
  for (const _ of range(2)) await d.replier(echo());
  const requester = await d.requester();
  await d.network.run_for(seconds(1));
  for (const n of range(4)) await requester.request(question(n));
  await d.network.run_for(seconds(1));
  const identities = requests.take().map(({ info }) => info.sample_identity);
  expect(identities).toHaveLength(4);
  expect(replies.take().map(({ info }) => info.related_sample_identity)).toEqual(identities);
});

test("an idle requester is sent nothing for another's requests, and is answered when it asks", async () => {
  const d = domain({}, { network: { transport: "udp", lease_duration: seconds(1000) } });
  await d.replier(echo());
  const [busy, idle] = [await d.requester(), await d.requester()];
  await idle.request(question(0));
  await d.network.run_for(seconds(20));
  const toIdle = [];
  const stop = d.network.observe((message) => message.to === d.network.id_of(idle.participant) && toIdle.push(message));
  for (const n of range(300)) await busy.request(question(n));
  stop();
  expect(toIdle.length).toBeLessThan(3);
  d.network.drop_next(({ to }) => to === d.network.id_of(idle.participant));
  expect((await idle.request(question(9))).n).toBe(9);
});
