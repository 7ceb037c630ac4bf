import { copyValue } from "../../base/copy-value.js";
import { DdsError } from "../../base/errors.js";
import type { PayloadCodec } from "../../cdr/payload-codec.js";
import { readInPlace } from "../../cdr/reader.js";
import type { Filter } from "../../filter/index.js";
import type { CachedSample, ReaderInstance } from "./cached-sample.js";
import type { ReaderHistory } from "./reader-history.js";
import type { Sample, SampleInfo } from "./sample.js";
import { bufferOf } from "./sample-memory.js";
import type { StateMasks } from "./sample-store.js";
import { NOT_NEW_VIEW_STATE, NOT_READ_SAMPLE_STATE, READ_SAMPLE_STATE } from "./states.js";

/** A loan is a take whose samples have views of the serialized bytes. */
export type Access = "read" | "take" | "loan";

const NO_HEADERS = Object.freeze({});

/** What a read or take selects: the state masks, and the query of a QueryCondition. */
export interface Criteria extends StateMasks {
  readonly query?: Filter;
}

/** Finds the cached samples that a read or take asks for, and turns them into its result. */
export class SampleSelector<T, Key> {
  constructor(
    private readonly history: ReaderHistory,
    private readonly codec: PayloadCodec<T, Key>,
    /**
     * Whether results keep the order of arrival across instances, as `ordered_access` with TOPIC or GROUP scope asks.
     * Otherwise the samples of each instance are next to each other (DDS 1.4 §2.2.2.5.3.8).
     */
    private readonly keepsOrder: boolean,
  ) {}

  /** Up to `max` samples, oldest first or in the query's order, from `only` or from every instance. */
  find(criteria: Criteria, max: number, only?: ReaderInstance): CachedSample[] {
    const compare = criteria.query?.compare;
    if (!compare) return this.#findOldest(criteria, max, only);
    const found = this.#findOldest(criteria, Infinity, only);
    const withData = found
      .filter(({ status }) => status === 0)
      .map((sample) => ({ sample, data: this.#dataOf(sample) }))
      .sort((a, b) => compare(a.data, b.data))
      .map(({ sample }) => sample);
    return [...withData, ...found.filter(({ status }) => status !== 0)].slice(0, max);
  }

  /** As `find`, in the first instance above `handle` that has such a sample (DDS 1.4 §2.2.2.5.3.16). */
  findAfter(criteria: Criteria, max: number, handle: number): CachedSample[] {
    const { byHandle } = this.history.instances;
    for (let instance = byHandle.from(handle + 1); instance; instance = byHandle.from(instance.handle + 1)) {
      const found = instance.oldest ? this.find(criteria, max, instance) : [];
      if (found.length > 0) return found;
    }
    return [];
  }

  has(criteria: Criteria): boolean {
    this.history.store.dropExpired();
    return criteria.query ? this.#findOldest(criteria, 1).length > 0 : this.history.store.count(criteria) > 0;
  }

  /** Builds the result of a read or take, and marks the samples as read or removes them. */
  access(found: readonly CachedSample[], access: Access, isSorted: boolean): Sample<T, Key>[] {
    const { store } = this.history;
    const take = access !== "read";
    const instances = reservePositions(found);
    const result = new Array<Sample<T, Key>>(found.length);
    const isGrouped = !this.keepsOrder && !isSorted;
    let index = 0;
    for (const sample of found) {
      const { instance } = sample;
      if (!instance) continue;
      result[isGrouped ? instance.position++ : index++] = this.#sampleOf(sample, instance, access);
      if (take) store.remove(sample);
      else store.markRead(sample, instance);
    }
    this.#afterAccess(instances, take);
    return result;
  }

  /** Takes every sample, as `find` and `access` would, but in one pass. This is what most listeners ask for. */
  takeAll(): Sample<T, Key>[] {
    const { store } = this.history;
    store.dropExpired();
    const result = new Array<Sample<T, Key>>(store.size);
    const instances = [];
    let placed = 0;
    for (let sample = store.oldest, index = 0; sample?.instance; index++) {
      const { instance, newer } = sample;
      if (instance.selected === 0) {
        instances.push(instance);
        instance.selected = instance.readCount + instance.unreadCount;
        instance.selectedGeneration = generationOf(instance.newest ?? sample);
        instance.position = placed;
        placed += instance.selected;
      }
      result[this.keepsOrder ? index : instance.position++] = this.#sampleOf(sample, instance, "take");
      store.release(sample);
      sample = newer;
    }
    store.clear(instances);
    this.#afterAccess(instances, true);
    return result;
  }

  /** An instance stops being NEW only when a sample of its current generation is accessed (DDS 1.4 §2.2.2.5.1.8). */
  #afterAccess(instances: readonly ReaderInstance[], take: boolean): void {
    for (const instance of instances) {
      const sawCurrent = instance.selectedGeneration === generationOf(instance);
      if (sawCurrent && instance.view !== NOT_NEW_VIEW_STATE)
        this.history.store.setStates(instance, NOT_NEW_VIEW_STATE, instance.state);
      if (take) this.history.forgetIfUnused(instance);
    }
  }

  #findOldest(criteria: Criteria, max: number, only?: ReaderInstance): CachedSample[] {
    const { store } = this.history;
    store.dropExpired();
    const found: CachedSample[] = [];
    let candidates = only && !matchesMasks(only, criteria) ? 0 : store.count(criteria);
    let sample = only ? only.oldest : criteria.sample & READ_SAMPLE_STATE ? store.oldest : store.oldestUnread;
    while (sample && candidates > 0 && found.length < max) {
      const state = sample.isRead ? READ_SAMPLE_STATE : NOT_READ_SAMPLE_STATE;
      if (criteria.sample & state && sample.instance && matchesMasks(sample.instance, criteria)) {
        candidates--;
        if (!criteria.query || this.#matchesQuery(sample, criteria.query)) found.push(sample);
      }
      sample = only ? sample.newerOfInstance : sample.newer;
    }
    return found;
  }

  #sampleOf(sample: CachedSample, instance: ReaderInstance, access: Access): Sample<T, Key> {
    const generation = generationOf(sample);
    const { receivedAt, metadata } = sample;
    const info: SampleInfo = {
      sample_state: sample.isRead ? READ_SAMPLE_STATE : NOT_READ_SAMPLE_STATE,
      view_state: instance.view,
      instance_state: instance.state,
      source_timestamp: { sec: sample.sec, nanosec: sample.nanosec },
      instance_handle: instance.handle,
      publication_handle: sample.writer.handle,
      disposed_generation_count: sample.disposedGeneration,
      no_writers_generation_count: sample.noWritersGeneration,
      sample_rank: --instance.selected,
      generation_rank: instance.selectedGeneration - generation,
      absolute_generation_rank: generationOf(instance) - generation,
      valid_data: sample.status === 0,
      reception_timestamp: { sec: receivedAt.sec, nanosec: receivedAt.nanosec },
      sample_identity: { writer_guid: sample.writer.guid, sequence_number: sample.sn },
      related_sample_identity: metadata?.related && { ...metadata.related },
      headers: metadata?.headers ?? NO_HEADERS,
    };
    if (sample.status !== 0) return { data: undefined, key: this.codec.copyKey(instance.key), info } as Sample<T, Key>;
    if (access === "loan") return { data: this.#viewOf(sample), info } as Sample<T, Key>;
    const isOwn = access === "take" && !sample.isInPlace;
    return { data: isOwn ? (sample.data ?? this.#copyOf(sample)) : this.#copyOf(sample), info } as Sample<T, Key>;
  }

  /** A sample without data has only its key, so it can match only a query that names nothing but key members. */
  #matchesQuery(sample: CachedSample, query: Filter): boolean {
    if (sample.status === 0) return query.matches(this.#dataOf(sample));
    return query.keyOnly && query.matches(sample.instance?.key);
  }

  #dataOf(sample: CachedSample): unknown {
    if (sample.data !== undefined) return sample.data;
    const data = this.#copyOf(sample);
    this.history.store.keepDecoded(sample, data);
    return data;
  }

  /** Borrowed bytes are not read twice, since a faulty writer may have changed them. */
  #copyOf({ writer, bytes, start, end, data, memory }: CachedSample): unknown {
    return bytes && !memory ? (writer.format ?? this.codec).readSample(bufferOf(bytes), start, end) : copyValue(data);
  }

  #viewOf({ writer, bytes, start, end, data, memory, isInPlace }: CachedSample): unknown {
    if (isInPlace || !bytes) return data;
    try {
      return readInPlace(writer.format ?? this.codec, bufferOf(bytes), start, end);
    } catch (error) {
      if (memory && error instanceof DdsError) return data;
      throw error;
    }
  }
}

function matchesMasks(instance: ReaderInstance, masks: StateMasks): boolean {
  return (masks.view & instance.view) !== 0 && (masks.instance & instance.state) !== 0;
}

function generationOf(of: { disposedGeneration: number; noWritersGeneration: number }): number {
  return of.disposedGeneration + of.noWritersGeneration;
}

/** Counts each instance's samples, and reserves that many adjacent positions in the result. Returns the instances. */
function reservePositions(found: readonly CachedSample[]): ReaderInstance[] {
  const instances = [];
  for (const sample of found) {
    const { instance } = sample;
    if (!instance) continue;
    if (instance.selected++ === 0) {
      instances.push(instance);
      instance.selectedGeneration = 0;
    }
    instance.selectedGeneration = Math.max(instance.selectedGeneration, generationOf(sample));
  }
  let position = 0;
  for (const instance of instances) {
    instance.position = position;
    position += instance.selected;
  }
  return instances;
}
