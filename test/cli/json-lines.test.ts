import { Readable } from "node:stream";
import { loadTypes } from "dcps/codegen";
import { expect, test } from "vitest";
import { parseSample, readSamples } from "../../src/cli/commands/pub/json-lines.js";
import { CONTROLS, HOSTILE, ReadingTypeSupport } from "./support.js";

const SAMPLES = [
  { sensor: "Zürich\u2028温度", celsius: 1 },
  { sensor: "b", celsius: 2 },
];
const [A, B] = SAMPLES.map((sample) => JSON.stringify(sample));

/** A byte at a time, so that every character and line end is split. */
async function read(input) {
  const bytes = Readable.from(
    Array.from(Buffer.from(input), (byte) => Buffer.of(byte)),
    { objectMode: false },
  );
  const samples = [];
  for await (const sample of readSamples(ReadingTypeSupport, bytes, new AbortController().signal)) samples.push(sample);
  return samples;
}

test.each([
  ["CRLF", `${A}\r\n${B}\r\n`],
  ["no last line end", `${A}\n${B}`],
  ["joined files with byte order marks", `\ufeff${A}\n\ufeff${B}\n`],
  ["blank lines and spaces", `\n \t\n  ${A} \n\n${B}\n\n`],
])("input with %s gives the same samples", async (_, input) => {
  expect(await read(input)).toEqual(SAMPLES);
});

test.each([
  [`${A}\r\n\r\n{"sensor":"b","celsius":"hot"}`, /^line 3: Plant::Reading.celsius is 'hot', but must be a number/],
  ['{"sensor":"b","celcius":1}', /^line 1: .*Did you mean celsius\?/],
  ['{\n  "sensor": "b"\n}', /^line 1: not JSON.*on one line/],
  [`${A}\n${HOSTILE}`, /^line 2: not JSON/],
  [Buffer.from(`${B}\n{"sensor":"\xfc","celsius":1}`, "latin1"), /^line 2: not UTF-8/],
  [Buffer.from(`\ufeff${B}`, "utf16le"), /^line 1: not UTF-8/],
])("mistake %# is told with its line", async (input, expected) => {
  const { message } = await read(input).catch((error) => error);
  expect(message).toMatch(expected);
  expect(message).not.toMatch(CONTROLS);
});

const { OrderTypeSupport } = await loadTypes({
  text: `
    enum Kind { PLAIN, @default_literal BOXED, LOOSE };
    struct Size { double width; @default(1.5) double height; };
    struct Part { @key long number; uint64 mass; };
    struct Id { @key string shop; @key long number; string note; };
    union Packing switch (Kind) { case BOXED: Size box; default: long count; };
    struct Order {
      @key Id id; Size size; sequence<Part> parts; Size corners[2]; map<string, Size> options;
      Packing packing; @optional Size spare; octet code[3]; Kind kind;
    };`,
});
const id = { shop: "a", number: 1 };
const parseOrder = (json) => parseSample(OrderTypeSupport, JSON.stringify(json), "the argument");

test.each([
  [{}],
  [{ size: { width: 2 }, spare: {} }],
  [{ parts: [{}, { mass: "7" }] }, { parts: [{}, { mass: 7n }] }],
  [{ corners: [{ height: 3 }, {}] }],
  [{ options: [["gift", {}]] }, { options: new Map([["gift", {}]]) }],
  [{ packing: {} }],
  [{ packing: { count: 4 } }],
  [{ packing: { box: { width: 4 } } }],
  [{ packing: { discriminator: "BOXED" } }, { packing: { discriminator: 1 } }],
  [{ packing: { discriminator: 2 } }],
])("what %j leaves out takes its default", (json, partial = json) => {
  expect(parseOrder({ id, ...json })).toEqual(OrderTypeSupport.create({ id, ...partial }));
});

test.each([
  [{}, /Order.id is missing/],
  [{ id: { shop: "a" } }, /Order.id.number is missing\.$/],
  [{ id, size: { widht: 2 } }, /size.widht is not a member. Did you mean width\?$/],
  [{ id, parts: [{ mass: "heavy" }] }, /parts\[0\].mass is 'heavy'/],
  [{ id, size: null }, /size is null/],
  [{ id, size: [] }, /size is .* must be object/],
  [{ id, corners: [{}] }, /corners is .* fewer than 2/],
  [{ id, options: [7] }, /options\[0\] is 7/],
  [{ id, packing: { discriminator: "BOXED", count: 1 } }, /count is given, but the discriminator does not select it/],
])("%j is a mistake, and is not filled in", (json, expected) => {
  expect(() => parseOrder(json)).toThrow(expected);
});
