/** Ticks, rather than time, are counted, so that nothing expires while a busy monitor has yet to read a query. */
const TICKS_TO_LIVE = 10;

/** Holds each value for as long as some page keeps asking for it. */
export class ExpiringMap<Key, Value> {
  readonly #entries = new Map<Key, { readonly value: Value; ticksLeft: number }>();

  constructor(private readonly onExpired?: (value: Value) => void) {}

  renewOrCreate(key: Key, create: () => Value): Value {
    const value = this.#entries.get(key)?.value ?? create();
    this.#entries.set(key, { value, ticksLeft: TICKS_TO_LIVE });
    return value;
  }

  renew(key: Key): Value | undefined {
    const entry = this.#entries.get(key);
    if (entry) entry.ticksLeft = TICKS_TO_LIVE;
    return entry?.value;
  }

  *entries(): Iterable<[Key, Value]> {
    for (const [key, { value }] of this.#entries) yield [key, value];
  }

  tick(): void {
    for (const [key, entry] of this.#entries) {
      if (--entry.ticksLeft > 0) continue;
      this.#entries.delete(key);
      this.onExpired?.(entry.value);
    }
  }

  clear(): void {
    for (const { value } of this.#entries.values()) this.onExpired?.(value);
    this.#entries.clear();
  }
}
