import { printIdl } from "../../../codegen/index.js";
import { createTypeSupport } from "../../cdr/create-type-support.js";
import { opaqueTypeSupport } from "../../cdr/opaque-type-support.js";
import type { InstanceHandle_t, Topic, TypeSupport } from "../../index.js";
import { userDataWithHash } from "../../ros/user-data.js";
import { isKeyedEntity } from "../../rtps/messages/guid.js";
import { isExpectedError } from "../command-failure.js";
import { discoverType, type TopicType, withRosHash } from "../discover-type.js";
import type { DomainSnapshot, Writer } from "../domain-snapshot.js";
import { announcedHashOf } from "../ros/announced-hash.js";
import { TopicObserver } from "../topic-observer.js";
import type { Query, TopicDetails, Traffic } from "./protocol.js";
import { RateMeter } from "./rate-meter.js";
import { TopicContents } from "./topic-contents.js";

/** The pause before a type that was not found is looked for again. */
const RETRY_TICKS = 8;
/**
 * Under SHARED ownership, only the listed instances need remembering. The others are forgotten soon, since V8 frees
 * young objects at once, and lets old ones pile up.
 */
const INSTANCE_LIMITS = { shared: 1000, exclusive: 16_384 };

interface Subscription {
  readonly topic: Topic;
  readonly observer: TopicObserver;
  readonly meter: RateMeter;
  readonly known: TopicType | undefined;
}

/** Differs between writers whose types do. */
function typeSignatureOf(writer: Writer): string {
  return JSON.stringify([writer.type_name, writer.discovered.data.typeIds?.minimal, announcedHashOf(writer)]);
}

/** Lets the monitor count the samples of a writer whose type it cannot learn. */
function undecodedType({ type_name, discovered }: Writer): TypeSupport {
  const { model, codec } = opaqueTypeSupport(type_name);
  const keyed = isKeyedEntity(discovered.data.guid);
  return createTypeSupport(model, { ...codec, keyed }) as TypeSupport;
}

/** Rethrows an error that is a bug. */
function messageOfExpected(error: unknown): string {
  if (isExpectedError(error)) return error.message;
  throw error;
}

/** One topic that a page is looking at: its type, and a subscription once it has a writer. */
export class TopicWatch {
  #subscription: Subscription | undefined;
  #contents: TopicContents | undefined;
  #type: Pick<TopicDetails, "idl" | "typeProblem"> = {};
  #failure: string | undefined;
  /** The signatures of the writers from which the type was taken. Undefined before the first attempt. */
  #signatures: string[] | undefined;
  #ticksToRetry = Infinity;
  /** How many writers are not read because their type differs from that of the ones that are. */
  #otherTypeWriters = 0;
  #opening = new AbortController();

  constructor(
    private readonly snapshot: DomainSnapshot,
    private readonly name: string,
    private readonly givenTypes: readonly TypeSupport[],
  ) {
    this.tick();
  }

  /** Undefined unless the monitor has subscribed, or has failed to. */
  get traffic(): Omit<Traffic, "topic"> | undefined {
    if (this.#failure) return { failure: this.#failure };
    return this.#subscription && { rates: this.#subscription.meter.rates, otherTypeWriters: this.#otherTypeWriters };
  }

  /** Whether each writer that is being read is alive. */
  get liveliness(): [InstanceHandle_t, boolean][] {
    const matched = this.#subscription?.observer.readers.flatMap(({ impl }) => [...(impl?.matchedWriters ?? [])]) ?? [];
    return matched.map(({ writer, isAlive }) => [writer.handle, isAlive]);
  }

  detailsFor(query: Query): Pick<TopicDetails, "idl" | "typeProblem" | "data"> {
    const mayShowWeakerWriters = this.#subscription?.observer.mayPassWeakerWriters ?? false;
    return { ...this.#type, data: this.#contents?.view(query, mayShowWeakerWriters) };
  }

  tick(): void {
    this.#subscription?.meter.tick(this.#subscription.observer);
    this.#contents?.tick();
    const writers = this.snapshot.writersOf(this.name);
    const signatures = writers.map(typeSignatureOf);
    const read = this.#signaturesRead(writers);
    this.#otherTypeWriters = read.size > 0 ? signatures.filter((signature) => !read.has(signature)).length : 0;
    if (this.#isTypeOutdated(signatures, read)) this.close();
    else if (--this.#ticksToRetry > 0) return;
    this.#ticksToRetry = Infinity;
    this.#signatures = signatures;
    this.#opening = new AbortController();
    void this.#open(writers[0], this.#opening.signal);
  }

  close(): void {
    this.#opening.abort();
    this.#unsubscribe();
  }

  #signaturesRead(writers: readonly Writer[]): Set<string> {
    const matched = new Map(this.liveliness);
    const known = this.#subscription?.known;
    const read = writers.filter(({ handle }) => matched.has(handle) && !this.#hasOtherDefinition(handle, known));
    return new Set(read.map(typeSignatureOf));
  }

  /** Whether the writers from which the type was taken have given way to ones with another type. */
  #isTypeOutdated(signatures: readonly string[], read: ReadonlySet<string>): boolean {
    if (!this.#signatures) return true;
    if (signatures.length === 0) return false;
    const remaining = this.#signatures.filter((signature) => signatures.includes(signature));
    return remaining.length === 0 || (remaining.length < this.#signatures.length && read.size === 0);
  }

  #unsubscribe(): void {
    if (!this.#subscription) return;
    const { observer, topic } = this.#subscription;
    this.#subscription = undefined;
    observer.close();
    this.snapshot.participant.delete_topic(topic);
  }

  async #open(writer: Writer | undefined, stop: AbortSignal): Promise<void> {
    let known: TopicType | undefined;
    try {
      known = await this.#findType(writer, stop);
      stop.throwIfAborted();
      this.#type = { idl: printIdl(known.type).trimEnd().split("\n") };
    } catch (error) {
      if (stop.aborted) return;
      this.#type = { typeProblem: messageOfExpected(error) };
      // A participant that was stuck may answer later, and one that describes the type may join.
      this.#ticksToRetry = RETRY_TICKS;
      if (this.#subscription) return;
    }
    this.#unsubscribe();
    this.#contents = known && new TopicContents(this.snapshot, known.type);
    try {
      this.#failure = undefined;
      if (writer) this.#subscribe(writer, known);
    } catch (error) {
      this.#failure = messageOfExpected(error);
    }
  }

  async #findType(writer: Writer | undefined, stop: AbortSignal): Promise<TopicType> {
    const typeName = (writer ?? this.snapshot.readersOf(this.name)[0])?.type_name;
    const given = this.givenTypes.find((type) => type.get_type_name() === typeName);
    return given ? withRosHash(this.name, given) : discoverType(this.snapshot, this.name, stop);
  }

  #subscribe(writer: Writer, known: TopicType | undefined): void {
    const { participant } = this.snapshot;
    const typeName = writer.type_name;
    (known?.type ?? undecodedType(writer)).register_type(participant, typeName);
    const topic = participant.create_topic(this.name, typeName, undefined, { on_inconsistent_topic() {} });
    participant.topics.releaseTypeName(topic);
    const [meter, contents] = [new RateMeter(), this.#contents];
    const observer = new TopicObserver(
      this.snapshot,
      this.name,
      topic,
      (sample) => {
        if (sample.data) meter.samples++;
        if (!this.#hasOtherDefinition(sample.info.publication_handle, known)) contents?.add(sample);
      },
      {
        userData: known?.ros && userDataWithHash(known.ros.hash),
        limits: { ...INSTANCE_LIMITS, isNeeded: (id) => contents?.lists(id) ?? false },
      },
    );
    this.#subscription = { topic, observer, meter, known };
  }

  /** DDS matches a ROS 2 writer by its type's name, but its samples would be misread. */
  #hasOtherDefinition(handle: InstanceHandle_t, known: TopicType | undefined): boolean {
    const writer = known?.ros && this.snapshot.writers.get(handle);
    const hash = writer && announcedHashOf(writer);
    return hash !== undefined && hash !== known?.ros?.hash;
  }
}
