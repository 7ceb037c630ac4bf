import fc from "fast-check";
import { expect, test } from "vitest";
import { Heap, HeapEntry } from "../../src/base/collections/heap.js";

test("gives its items lowest first, whichever were added, moved or removed", () => {
  const step = fc.tuple(fc.nat(40), fc.option(fc.nat(20)));
  const property = fc.property(fc.array(step, { size: "medium" }), (steps) => {
    const heap = new Heap();
    const entries = [];
    const expected = new Map();
    for (const [item, at] of steps) {
      entries[item] ??= new HeapEntry(item);
      if (at === null) heap.remove(entries[item]);
      else heap.place(entries[item], at);
      expected.set(item, at);
    }
    const ats = [...expected.values()].filter((at) => at !== null).sort((a, b) => a - b);
    expect(heap.size).toBe(ats.length);
    expect(ats.map((at) => expected.get(heap.takeUpTo(at)))).toEqual(ats);
  });
  fc.assert(property, { seed: 1 });
});
