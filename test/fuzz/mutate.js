/** Values at which lengths, counts and sequence numbers tend to go wrong. */
const EDGES = [0, 1, 2, 4, 255, 256, 257, 0x7fff, 0xffff, 2 ** 20, 100 * 2 ** 20, 0x7fffffff, 0x80000000, 0xffffffff];

const spliced = (bytes, at, removed, added = Buffer.alloc(0)) =>
  Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);

function overwrite(bytes, at, width, value) {
  const start = at - (at % width);
  if (start + width <= bytes.length) bytes.writeUIntLE(value % 256 ** width, start, width);
  return bytes;
}

const MUTATIONS = [
  (bytes, at, chance) => overwrite(bytes, at, 1, bytes[at] ^ (1 << chance.below(8))),
  (bytes, at, chance) => overwrite(bytes, at, 1, chance.below(256)),
  (bytes, at, chance) => overwrite(bytes, at, 2, chance.pick(EDGES)),
  (bytes, at, chance) => overwrite(bytes, at, 4, chance.pick(EDGES)),
  (bytes, at, chance) => overwrite(bytes, at, 4, chance.below(64)),
  (bytes, at) => bytes.subarray(0, at),
  (bytes, at, chance) => spliced(bytes, at, 1 + chance.below(16)),
  (bytes, at, chance, corpus) => {
    const other = chance.pick(corpus);
    const from = chance.below(other.length);
    return spliced(bytes, at & ~3, chance.pick([0, 32]), other.subarray(from & ~3, (from & ~3) + 32));
  },
];

/** A damaged copy of `original`, which never equals it. Half of the damage is near the start, where headers are. */
export function mutate(original, chance, corpus) {
  let bytes = Buffer.from(original);
  for (let count = 1 + chance.below(2); count > 0 || bytes.equals(original); count--) {
    const at = chance.below(chance.happens(0.5) ? bytes.length : Math.min(bytes.length, 96));
    bytes = chance.pick(MUTATIONS)(bytes, at, chance, corpus);
  }
  return bytes;
}
