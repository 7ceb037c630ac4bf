import { BoundedMap } from "../../../base/collections/bounded-map.js";
import type { Endpoint } from "../../../discovery/endpoint.js";
import { isKeyedEntity } from "../../../rtps/messages/guid.js";
import type { DomainSnapshot } from "../../domain-snapshot.js";
import { disturbs, MAX_IDLE_READERS, qosToAwaitWriters, qosToRead, type ReaderChoice } from "../../reader-choice.js";
import { isRecordedByDefault, TopicSelection } from "../../recording/topic-selection.js";
import { announceWatchedTopics } from "../../watched-topics.js";
import { ChangeFilter, type Sources } from "./change-filter.js";
import { RawReader, type ReaderSpec } from "./raw-reader.js";
import type { RecordingLog } from "./recording-log.js";
import { TypeFinder } from "./type-finder.js";
import { UnseenEndings } from "./unseen-endings.js";
import { WriterRecorder } from "./writer-recorder.js";

type Writer = Endpoint<"writer">;

const WRITERS_REMEMBERED = 65_536;

function specFor({ data }: Endpoint, choice: ReaderChoice): ReaderSpec {
  return { topicName: data.topicName, typeName: data.typeName, isKeyed: isKeyedEntity(data.guid), choice };
}

/** Follows discovery, and keeps a `WriterRecorder` for each writer of the chosen topics, and the readers that feed it. */
export class DomainRecorder {
  readonly unseenEndings = new UnseenEndings();
  readonly #selection: TopicSelection;
  readonly #types: TypeFinder;
  /** By their specs, as JSON. */
  readonly #readers = new Map<string, RawReader>();
  readonly #writers = new Map<Writer, { readonly recorder: WriterRecorder; readonly filter: ChangeFilter }>();
  readonly #sources: Sources = new BoundedMap(WRITERS_REMEMBERED);

  constructor(
    private readonly snapshot: DomainSnapshot,
    topics: readonly string[],
    private readonly log: RecordingLog,
  ) {
    this.#selection = new TopicSelection(topics);
    this.#types = new TypeFinder(snapshot);
    announceWatchedTopics(snapshot.participant, topics);
    snapshot.on("change", this.#update);
    this.#update();
  }

  /** The topics that were named, and have had no writer. */
  get absentTopics(): string[] {
    return this.#selection.unseen;
  }

  async close(): Promise<void> {
    this.snapshot.off("change", this.#update);
    for (const reader of this.#readers.values()) reader.close();
    for (const { recorder, filter } of this.#writers.values()) {
      filter.countLosses();
      recorder.close();
    }
    await this.#types.close();
  }

  #wants({ data: { topicName } }: Endpoint): boolean {
    return this.#selection.isAll ? isRecordedByDefault(topicName) : this.#selection.includes(topicName);
  }

  readonly #update = () => {
    const { discovery } = this.snapshot.participant.context;
    for (const { discovered } of this.snapshot.writers.values()) {
      if (this.#wants(discovered) && discovery.remoteEndpoint(discovered.handle)) this.#follow(discovered);
    }
    const needed = new Map<string, ReaderSpec>();
    const need = (spec: ReaderSpec) => {
      const key = JSON.stringify(spec);
      needed.set(key, spec);
      return key;
    };
    for (const [writer, { recorder, filter }] of this.#writers) {
      if (discovery.remoteEndpoint(writer.handle)) {
        recorder.checkQos();
        filter.chosenReader = need(specFor(writer, qosToRead(writer.data.qos, this.#foreignOn(writer.data.topicName))));
      } else {
        filter.countLosses();
        recorder.onLeft();
        this.unseenEndings.onWriterLeft(writer.data.topicName);
        this.#writers.delete(writer);
      }
    }
    for (const { discovered } of this.snapshot.readers.values()) {
      if (this.#wants(discovered)) need(specFor(discovered, qosToAwaitWriters(discovered.data.qos)));
    }
    this.#closeIdleReaders(needed);
    for (const [key, spec] of needed) if (!this.#readers.has(key)) this.#open(key, spec);
  };

  #foreignOn(topicName: string) {
    const writers = this.snapshot.participant.context.discovery.matcher.writersOn(topicName);
    return writers.filter(({ peer }) => !peer.traits.knowsObservers).map(({ data }) => data.qos);
  }

  #open(key: string, spec: ReaderSpec): void {
    const sinkFor = (writer: Writer) => this.#follow(writer).sinkFor(key);
    this.#readers.set(key, new RawReader(this.snapshot.participant.context, spec, sinkFor));
  }

  #closeIdleReaders(needed: ReadonlyMap<string, ReaderSpec>): void {
    const idleCounts = new Map<string, number>();
    for (const [key, reader] of [...this.#readers].reverse()) {
      if (needed.has(key)) continue;
      const { topicName, choice } = reader.spec;
      const count = (idleCounts.get(topicName) ?? 0) + 1;
      idleCounts.set(topicName, count);
      if (count <= MAX_IDLE_READERS && !this.#foreignOn(topicName).some((qos) => disturbs(choice, qos))) continue;
      reader.close();
      this.#readers.delete(key);
    }
  }

  #follow(writer: Writer): ChangeFilter {
    const known = this.#writers.get(writer);
    if (known) return known.filter;
    const { reactor } = this.snapshot.participant.context;
    const recorder = new WriterRecorder(writer, this.log, reactor);
    const filter = new ChangeFilter(writer, recorder, this.#sources);
    this.#writers.set(writer, { recorder, filter });
    this.#selection.markSeen(writer.data.topicName);
    this.#types.find(writer, (type) => recorder.start(type));
    return filter;
  }
}
