import { DISALLOW_TYPE_COERCION, seconds, XCDR_DATA_REPRESENTATION } from "dcps";
import { describe, expect, test } from "vitest";
import { takeData } from "../support/simulation.js";
import { meet, typeT } from "./support.js";

const final = (members) => `struct T { ${members} };`;
const appendable = (members) => `@appendable ${final(members)}`;
const mutable = (members) => `@mutable ${final(members)}`;
const union = (kind, cases) => `@${kind} union T switch (long) { ${cases} };`;
const holding = (definition, member = "N n;") => `${definition}; ${final(member)}`;
const consistency = (type_consistency) => ({ reader: { type_consistency } });
const XCDR1 = { writer: { representation: { value: [XCDR_DATA_REPRESENTATION] } } };

/** The writer's type, the reader's, a sample, what the reader gets, and any QoS. */
const ASSIGNABLE = {
  "a member appended by the reader": [
    appendable("long a;"),
    appendable("long a; string b;"),
    { a: 1 },
    { a: 1, b: "" },
  ],
  "a member appended by the writer": [
    appendable("long a; string b;"),
    appendable("long a;"),
    { a: 1, b: "x" },
    { a: 1 },
  ],
  "a member appended, in XCDR1": [
    appendable("octet a;"),
    appendable("octet a; octet b;"),
    { a: 1 },
    { a: 1, b: 0 },
    XCDR1,
  ],
  "mutable members moved, added, dropped and made optional": [
    mutable("@id(1) long a; @id(2) @optional short b; @id(3) string c;"),
    mutable("@id(4) boolean d; @id(2) short b; @id(1) @optional long a;"),
    { a: 1, c: "x" },
    { a: 1, b: 0, d: false },
  ],
  "a nested appendable type that has grown": [
    holding("@appendable struct N { short a; long b; }", "sequence<N> n; long z;"),
    holding("@appendable struct N { short a; }", "sequence<N> n; long z;"),
    { n: [{ a: 1, b: 2 }], z: 3 },
    { n: [{ a: 1 }], z: 3 },
  ],
  "a nested mutable type that has grown, in XCDR1": [
    holding("@mutable struct N { short a; }", "N n; long z;"),
    holding("@mutable struct N { short a; long b; }", "N n; long z;"),
    { n: { a: 1 }, z: 3 },
    { n: { a: 1, b: 0 }, z: 3 },
    XCDR1,
  ],
  "members that are inherited on one side": [
    "@appendable struct B { long a; }; @appendable struct T : B { long b; };",
    appendable("long a; long b;"),
    { a: 1, b: 2 },
    { a: 1, b: 2 },
  ],
  "a typedef on one side": [
    holding("typedef long N[2]", "N n[1];"),
    final("long n[1][2];"),
    { n: [[1, 2]] },
    { n: [Int32Array.of(1, 2)] },
  ],
  "a member that is not serialized": [
    final("long a; @non_serialized long b;"),
    final("long a;"),
    { a: 1, b: 2 },
    { a: 1 },
  ],
  "other bounds": [
    final("string s; sequence<boolean> q;"),
    final("string<2> s; sequence<boolean, 2> q;"),
    { s: "x", q: [true] },
    { s: "x", q: [true] },
  ],
  "a wider bound, where bounds count": [
    final("string<2> s;"),
    final("string<3> s;"),
    { s: "x" },
    { s: "x" },
    consistency({ ignore_string_bounds: false }),
  ],
  "other names, where names are ignored": [
    final("long a;"),
    final("long b;"),
    { a: 1 },
    { b: 1 },
    consistency({ ignore_member_names: true }),
  ],
  "an optional member added, where widening is prevented": [
    mutable("long a;"),
    mutable("long a; @optional long b;"),
    { a: 1 },
    { a: 1 },
    consistency({ prevent_type_widening: true }),
  ],
  "an enumerator added": [
    holding("@appendable enum N { A, B }"),
    holding("@appendable enum N { A, B, C }"),
    { n: 1 },
    { n: 1 },
  ],
  "a flag added": [holding("bitmask N { A, B }"), holding("bitmask N { A, B, C }"), { n: 3 }, { n: 3 }],
  "a flag that the reader lacks": [holding("bitmask N { A, B }"), holding("bitmask N { A }"), { n: 3 }, { n: 1 }],
  "a flag renamed, where names are ignored": [
    holding("bitmask N { A, B }"),
    holding("bitmask N { A, C }"),
    { n: 2 },
    { n: 2 },
    consistency({ ignore_member_names: true }),
  ],
  "a bitmask for an integer": [
    holding("@bit_bound(16) bitmask N { A, B }"),
    final("unsigned short n;"),
    { n: 3 },
    { n: 3 },
  ],
  "a case that the reader lacks": [
    union("appendable", "case 1: long a; case 2: string b;"),
    union("appendable", "case 1: long a;"),
    { discriminator: 2, b: "x" },
    { discriminator: 2 },
  ],
  "a recursive type that has grown": [
    `struct T; ${appendable("sequence<T> more;")}`,
    `struct T; ${appendable("sequence<T> more; long a;")}`,
    { more: [{ more: [] }] },
    { more: [{ more: [], a: 0 }], a: 0 },
  ],
  "an equal type, where validation is forced and coercion is not allowed": [
    final("long a;"),
    final("long a;"),
    { a: 1 },
    { a: 1 },
    consistency({ kind: DISALLOW_TYPE_COERCION, force_type_validation: true }),
  ],
};

/** The writer's type, the reader's, what the reader's topic is told, and any QoS. */
const NOT_ASSIGNABLE = {
  extensibility: [final("long a;"), appendable("long a;"), "the extensibility is final there and appendable here"],
  "a nested type's extensibility": [
    holding("struct N { long a; }"),
    holding("@mutable struct N { long a; }"),
    'the extensibility of member "n"',
  ],
  "the first of two members": [
    final("long a; long b; long c;"),
    final("long a; float b; short c;"),
    'member "b" is long there and float here',
  ],
  "the type of a member whose name differs too": [
    final("long a;"),
    final("string b;"),
    'member "b" is long there and string here',
  ],
  "a member deep down": [
    holding("struct N { long x; }", "sequence<N> n;"),
    holding("struct N { short x; }", "sequence<N> n;"),
    'member "n.x"',
  ],
  "a member added to a final type": [
    final("long a;"),
    final("long a; long b;"),
    'member "b" is missing there and present here',
  ],
  "a member inserted": [
    appendable("long a; long b;"),
    appendable("long a; long x; long b;"),
    "add new ones at the end",
  ],
  "a name": [final("long a;"), final("long b;"), 'the name of member "b" is "a" for the writer and "b" for the reader'],
  "an id": [
    mutable("long a; @id(5) long b;"),
    mutable("long a; @id(6) long b;"),
    'the @id of member "b" is 5 for the writer and 6',
  ],
  "no member in common": [mutable("@id(1) long a;"), mutable("@id(2) long b;"), "nothing in common"],
  "being optional": [
    appendable("long a;"),
    appendable("@optional long a;"),
    'member "a" is not optional there and optional here',
  ],
  "a member that must be understood": [
    mutable("long a; @must_understand long b;"),
    mutable("long a;"),
    'member "b" is present there',
  ],
  "being a key": [final("@key long a;"), final("long a;"), 'member "a" is a key there and not a key here'],
  "a key added": [mutable("long a;"), mutable("long a; @key long b;"), 'member "b" is missing there and present here'],
  "a key's bound": [
    final("@key string a;"),
    final("@key string<4> a;"),
    'member "a" is string for the writer and string<4>',
  ],
  "a nested key that has grown": [
    holding("@appendable struct N { long a; }", "@key N n;"),
    holding("@appendable struct N { long a; long b; }", "@key N n;"),
    'member "n.b" is missing there',
  ],
  "a key's enumerators": [
    holding("@appendable enum N { A, B }", "@key N n;"),
    holding("@appendable enum N { A }", "@key N n;"),
    'enumerator "B" of member "n"',
  ],
  "an array's size": [final("long a[2];"), final("long a[3];"), "is long[2] there and long[3] here"],
  "a map's key": [final("map<long, long> a;"), final("map<short, long> a;"), 'member "a" is long there and short here'],
  "a fixed-point scale": [
    final("fixed<5, 2> a;"),
    final("fixed<5, 1> a;"),
    "is fixed<5, 2> there and fixed<5, 1> here",
  ],
  "an enum's order": [
    holding("enum N { A, B }"),
    holding("enum N { B, A }"),
    'enumerator "A" of member "n" is 0 there and 1 here',
  ],
  "a final enum's size": [
    holding("enum N { A, B }"),
    holding("enum N { A }"),
    'enumerator "B" of member "n" is present there',
  ],
  "an enum's width": [holding("@bit_bound(8) enum N { A }"), holding("enum N { A }"), "@bit_bound"],
  "the order of flags": [
    holding("bitmask N { A, B }"),
    holding("bitmask N { B, A }"),
    'flag "A" of member "n" is at position 0',
  ],
  "a flag's position": [holding("bitmask N { A }"), holding("bitmask N { @position(4) A }"), "at position 4"],
  "a flag's name": [
    holding("bitmask N { A, B }"),
    holding("bitmask N { A, C }"),
    'flag at position 1 of member "n" is "B"',
  ],
  "the order of flags in a sequence": [
    holding("bitmask N { A, B }", "sequence<N> n;"),
    holding("bitmask N { B, A }", "sequence<N> n;"),
    'flag "A"',
  ],
  "the order of a bitset's fields": [
    holding("bitset N { bitfield<4> a; bitfield<4> b; }"),
    holding("bitset N { bitfield<4> b; bitfield<4> a; }"),
    'member "n.a" is 4 bits from bit 0',
  ],
  "the name of a bitset's field": [
    holding("bitset N { bitfield<4> a; }"),
    holding("bitset N { bitfield<4> b; }"),
    'member "n.a" is present',
  ],
  "a bitset's field": [
    holding("bitset N { bitfield<3> a; bitfield<2>; }"),
    holding("bitset N { bitfield<5> a; }"),
    'member "n.a" is 3 bits',
  ],
  "bitmasks for integers in a sequence": [
    holding("bitmask N { A }", "sequence<N> n;"),
    final("sequence<uint32> n;"),
    'member "n" is bitmask N there',
  ],
  "a case's type": [
    union("appendable", "case 1: long a;"),
    union("appendable", "case 1: float a;"),
    'member "a" is long there',
  ],
  "a case that the other's default takes": [
    union("appendable", "case 1: long a; case 2: @id(5) string b;"),
    union("appendable", "case 1: long a; default: @id(6) long c;"),
    'member "b" is string there and long here',
  ],
  "a final union's cases": [
    union("final", "case 1: case 2: long a;"),
    union("final", "case 1: long a;"),
    'the case 2 of member "a"',
  ],
  "a nested type that has grown, in XCDR1": [
    holding("@appendable struct N { short a; }"),
    holding("@appendable struct N { short a; long b; }"),
    "let the writer use XCDR2",
    XCDR1,
  ],
  "a string's bound, where bounds count": [
    final("string s;"),
    final("string<3> s;"),
    "ignore_string_bounds",
    consistency({ ignore_string_bounds: false }),
  ],
  "a sequence's bound, where bounds count": [
    final("sequence<long, 4> s;"),
    final("sequence<long, 3> s;"),
    "ignore_sequence_bounds",
    consistency({ ignore_sequence_bounds: false }),
  ],
  "a member added, where widening is prevented": [
    appendable("long a;"),
    appendable("long a; long b;"),
    "prevent_type_widening",
    consistency({ prevent_type_widening: true }),
  ],
  "a member added, where coercion is not allowed": [
    appendable("long a;"),
    appendable("long a; long b;"),
    'member "b" is missing for the writer',
    consistency({ kind: DISALLOW_TYPE_COERCION }),
  ],
  "a typedef, where coercion is not allowed": [
    holding("typedef long N"),
    final("long n;"),
    "typedefs",
    consistency({ kind: DISALLOW_TYPE_COERCION }),
  ],
};

describe("a reader matches and reads", () => {
  test.each(Object.keys(ASSIGNABLE))("%s", async (name) => {
    const [written, read, sample, expected, qos] = ASSIGNABLE[name];
    const { a, b, writer, reader, matches } = await meet(await typeT(written), await typeT(read), qos);
    expect(matches()).toEqual([1, 1]);
    await writer.write(sample);
    await writer.wait_for_acknowledgments(seconds(1));
    expect(takeData(reader)).toEqual([expected]);
    expect([a.topic.reported, b.topic.reported]).toEqual([undefined, undefined]);
  });
});

describe("both sides report a difference in", () => {
  test.each(Object.keys(NOT_ASSIGNABLE))("%s", async (name) => {
    const [written, read, explanation, qos] = NOT_ASSIGNABLE[name];
    const { a, b, matches } = await meet(await typeT(written), await typeT(read), qos);
    expect(matches()).toEqual([0, 0]);
    expect(b.topic.reported).toMatchObject({ total_count: 1, explanation: expect.stringContaining(explanation) });
    expect(a.topic.reported.total_count).toBe(1);
  });
});
