import type {
  DataReader,
  Duration_t,
  InstanceHandle_t,
  Sample,
  TopicDescription,
  UserDataQosPolicy,
} from "../index.js";
import { EXCLUSIVE_OWNERSHIP_QOS } from "../qos/policies.js";
import type { DomainSnapshot } from "./domain-snapshot.js";
import { forgetInstances, type InstanceLimits } from "./instance-limits.js";
import { printMessage } from "./output.js";
import { disturbs, MAX_IDLE_READERS, qosToRead, type ReaderChoice } from "./reader-choice.js";

const DEFAULT_LIMITS: InstanceLimits = { shared: 16_384, exclusive: Infinity };

interface ChosenReader {
  readonly choice: ReaderChoice;
  readonly reader: DataReader;
}

export interface ObserverOptions {
  readonly userData?: UserDataQosPolicy;
  readonly limits?: InstanceLimits;
}

/**
 * Reads every writer of a topic. No single QoS is compatible with all writers, so there is a reader for each kind of
 * writer. Samples are taken as they arrive, since a full reader would block another vendor's writer.
 */
export class TopicObserver {
  /** Whether two readers have received from the same writer, in which case both may have counted the same loss. */
  mayCountTwice = false;
  readonly #byQos = new Map<string, ChosenReader>();
  /**
   * The reader whose samples are passed on for each writer. A writer may match other readers too, which request less.
   */
  #byWriter = new Map<InstanceHandle_t, DataReader>();
  #lostByDeletedReaders = 0;
  readonly #forgotOwners = new WeakSet<DataReader>();

  constructor(
    private readonly snapshot: DomainSnapshot,
    private readonly topicName: string,
    private readonly source: TopicDescription,
    private readonly onSample: (sample: Sample<object>) => void,
    private readonly options: ObserverOptions = {},
  ) {
    snapshot.on("change", this.#update);
    this.#update();
  }

  /** The samples that never arrived, or could not be read. */
  get lost(): number {
    const counts = Array.from(this.#byQos.values(), ({ reader }) => reader.get_statistics().drops);
    return counts.reduce((sum, count) => sum + count, this.#lostByDeletedReaders);
  }

  get readers(): DataReader[] {
    return Array.from(this.#byQos.values(), ({ reader }) => reader);
  }

  /** Whether it may pass on samples that EXCLUSIVE ownership hides from other readers. */
  get mayPassWeakerWriters(): boolean {
    return this.readers.some((it) => this.#forgotOwners.has(it) && it.get_matched_publications().length > 1);
  }

  /** Waits until what the durable writers hold has been passed on. */
  async waitForHistory(maxWait: Duration_t, stop: AbortSignal): Promise<void> {
    for (const { reader, choice } of this.#byQos.values()) {
      await reader.wait_for_historical_data(maxWait, stop);
      this.#take(reader, choice);
    }
  }

  close(): void {
    this.snapshot.off("change", this.#update);
    for (const [key, { reader }] of this.#byQos) this.#delete(key, reader);
  }

  readonly #update = () => {
    const writers = this.snapshot.writersOf(this.topicName);
    const foreign = writers.filter(({ discovered }) => !discovered.peer.traits.knowsObservers);
    // Take before `#byWriter` is replaced, since the new map will lack a writer that has just gone.
    for (const { reader, choice } of this.#byQos.values()) this.#take(reader, choice);
    const earlier = new Set(this.#byWriter.values());
    this.#byWriter = new Map(writers.map((writer) => [writer.handle, this.#readerWith(qosToRead(writer, foreign))]));
    const inUse = new Set(this.#byWriter.values());
    for (const [key, { reader, choice }] of this.#byQos) {
      if (inUse.has(reader)) continue;
      const isDisturbing = foreign.some((writer) => disturbs(choice, writer));
      if (isDisturbing && earlier.has(reader)) {
        printMessage(
          "changing to a reader that does not disturb another vendor's writer. Samples may be missed meanwhile.",
        );
      }
      if (isDisturbing || this.#byQos.size > inUse.size + MAX_IDLE_READERS) this.#delete(key, reader);
    }
  };

  #readerWith(choice: ReaderChoice): DataReader {
    const key = JSON.stringify(choice);
    const known = this.#byQos.get(key);
    if (known) return known.reader;
    const reader = this.snapshot.participant.create_subscriber(choice.group).create_datareader(
      this.source,
      { ...choice.endpoint, user_data: this.options.userData ?? { value: new Uint8Array() } },
      {
        on_data_available: (reader) => this.#take(reader, choice),
        on_requested_incompatible_qos() {},
      },
    );
    this.#byQos.set(key, { choice, reader });
    return reader;
  }

  #take(reader: DataReader, { endpoint }: ReaderChoice): void {
    // `take` would group the samples by instance.
    for (let sample = reader.take_next_sample(); sample; sample = reader.take_next_sample()) {
      if ((this.#byWriter.get(sample.info.publication_handle) ?? reader) === reader)
        this.onSample(sample as Sample<object>);
      else this.mayCountTwice = true;
    }
    const { shared, exclusive, isNeeded } = this.options.limits ?? DEFAULT_LIMITS;
    if (endpoint.ownership?.kind !== EXCLUSIVE_OWNERSHIP_QOS) forgetInstances(reader, shared, isNeeded);
    else if (forgetInstances(reader, exclusive, isNeeded)) this.#forgotOwners.add(reader);
  }

  #delete(key: string, reader: DataReader): void {
    const subscriber = reader.get_subscriber();
    this.#lostByDeletedReaders += reader.get_statistics().drops;
    this.#byQos.delete(key);
    subscriber.delete_datareader(reader);
    this.snapshot.participant.delete_subscriber(subscriber);
  }
}
