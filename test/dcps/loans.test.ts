import * as dds from "dcps";
import { loadTypes } from "dcps/codegen";
import { describe, expect, test } from "vitest";
import { LOSSLESS, matchedPair, range } from "../support/simulation.js";

const { seconds } = dds;
const { FrameTypeSupport } = await loadTypes({
  text: "struct Frame { @key uint32 id; sequence<octet> pixels; sequence<float> depths; sequence<double> times; string name; };",
});

const frame = (id, length = 1000) => ({
  id,
  pixels: new Uint8Array(length).fill(id),
  depths: new Float32Array(100).fill(id / 2),
  times: new Float64Array(100).fill(id / 4),
  name: "x".repeat(id % 8),
});
const isView = (array) => array.buffer.byteLength > array.byteLength;

async function withFrames(ids, qos) {
  const pair = await matchedPair({ type: FrameTypeSupport, writer: LOSSLESS, reader: LOSSLESS, qos });
  const send = async (more, length) => {
    for (const id of more) await pair.writer.write(frame(id, length));
    await pair.writer.wait_for_acknowledgments(seconds(60));
  };
  await send(ids);
  return { ...pair, send };
}

describe.each(["zmq", "udp"])("over %s", (transport) => {
  test("a loan has what take would give, with views for its sequences, at any alignment and age", async () => {
    const { network, reader, send } = await withFrames(range(8), { network: { transport } });
    const first = reader.take_loan();
    await send(range(8, 8));
    const second = reader.take_loan();
    await send(range(8, 16));
    await network.run_for(seconds(2));
    const samples = [...first, ...second, ...reader.take_loan()].map(({ data }) => data);
    expect(samples).toEqual(range(24).map((id) => frame(id)));
    expect(samples.filter(({ pixels, depths }) => isView(pixels) && isView(depths))).toHaveLength(24);
    expect(reader.read()).toEqual([]);
  });
});

test("after a loan, take and read still give sequences of their own", async () => {
  const { reader, send } = await withFrames([1]);
  reader.return_loan(reader.take_loan());
  await send([2]);
  for (const [{ data }] of [reader.read(), reader.take()]) {
    expect(data).toEqual(frame(2));
    expect([data.pixels, data.depths, data.times].filter(isView)).toEqual([]);
  }
});

test("it takes a count and masks, and gives disposals", async () => {
  const { writer, reader } = await withFrames([1, 2, 3]);
  reader.read(1);
  await writer.dispose({ id: 3 });
  await writer.wait_for_acknowledgments(seconds(5));
  const idsOf = (samples) => samples.map(({ data, key }) => data?.id ?? -key.id);
  expect(idsOf(reader.take_loan(1, dds.NOT_READ_SAMPLE_STATE))).toEqual([2]);
  expect(idsOf(reader.take_loan())).toEqual([1, 3, -3]);
  expect(reader.take_loan()).toEqual([]);
});

test("unreturned loans are bounded, nothing is lost at the bound, and a return makes room once", async () => {
  const { reader } = await withFrames(range(1027));
  for (const _ of range(2000)) reader.take_loan(1, dds.READ_SAMPLE_STATE);
  const loans = range(1024).map(() => reader.take_loan(1));
  const refusal = {
    code: dds.RETCODE_OUT_OF_RESOURCES,
    message: expect.stringMatching(/1024 unreturned loans.*return_loan/),
  };
  expect(() => reader.take_loan()).toThrow(expect.objectContaining(refusal));
  reader.return_loan(loans[0]);
  reader.return_loan(loans[0]);
  loans[1][Symbol.dispose]();
  expect(range(2).map(() => reader.take_loan(1)[0].data.id)).toEqual([1024, 1025]);
  expect(() => reader.take_loan()).toThrow(/unreturned/);
  expect(reader.take()).toHaveLength(1);
});

test("return_loan refuses another reader's loan, and ignores what is none", async () => {
  const { a, reader } = await withFrames([1, 2]);
  const other = a.reader();
  expect(() => other.return_loan(reader.take_loan(1))).toThrow(/PRECONDITION_NOT_MET/);
  const taken = reader.take();
  for (const samples of [taken, [], undefined]) other.return_loan(samples);
  expect(taken[0].data).toEqual(frame(2));
});

test("a fixed array is never lent", async () => {
  const { PoseTypeSupport: type } = await loadTypes({ text: "struct Pose { float spread[36]; octet hash[100]; };" });
  const { writer, reader } = await matchedPair({ type, writer: LOSSLESS, reader: LOSSLESS });
  await writer.write({ spread: new Float32Array(36).fill(1), hash: new Uint8Array(100).fill(2) });
  await writer.wait_for_acknowledgments(seconds(5));
  const [{ data }] = reader.take_loan();
  expect([data.spread, data.hash].map((array) => [array[35], isView(array)])).toEqual([
    [1, false],
    [2, false],
  ]);
});
