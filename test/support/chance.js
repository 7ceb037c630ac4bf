import { seededRandom } from "../../dist/src/testing/random.js";

/** Random choices that depend on the seed alone. */
export class Chance {
  constructor(seed) {
    this.next = seededRandom(seed);
  }

  /** A whole number from 0 up to, but without, `limit`. */
  below(limit) {
    return Math.floor(this.next() * limit);
  }

  happens(probability) {
    return this.next() < probability;
  }

  /** Undefined if there are no items. */
  pick(items) {
    return items[this.below(items.length)];
  }
}
