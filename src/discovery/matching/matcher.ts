import type { InstanceHandle_t } from "../../base/handles.js";
import { trace } from "../../base/trace.js";
import { explainIncompatibility, incompatiblePolicies } from "../../qos/matching.js";
import { partitionsMatch } from "../../qos/partition.js";
import type { DiscoveryChannels } from "../discovery-channels.js";
import { type Endpoint, hasRole, type MatchListener, type UnmatchReason } from "../endpoint.js";
import { isObserver } from "../observers.js";
import type { TypeLookupService } from "../type-lookup/type-lookup-service.js";
import type { MatchRule } from "./match-rule.js";
import { refusalsOf, topicKindRefusal } from "./refusals.js";
import { qosOfferedTo, renegotiate } from "./representations.js";
import { TYPE_PENDING, typeMismatch } from "./type-matching.js";

type Writer = Endpoint<"writer">;
type Reader = Endpoint<"reader">;
type MatchFilter = (own: Writer | Reader, other: Writer | Reader) => boolean;
/**
 * The result of comparing a writer with a reader.
 * - `incompatible`: the offered QoS does not satisfy the requested QoS, or one side's product refuses the pair.
 * - `inconsistent`: the reader cannot read the writer's type.
 * - `type_pending`: the type hashes differ, and the TypeLookup service has not yet brought a description.
 * - `unrelated`: they share no partition, or the `MatchRule` or a filter keeps them apart. No status reports this.
 */
type Verdict = "matched" | "incompatible" | "inconsistent" | "type_pending" | "unrelated";

/** Endpoints that may match each other. Two remote endpoints are never compared, so the local ones are listed again. */
class MatchGroup {
  /** Each writer, with the verdict on each reader that it has been compared with. */
  readonly writers = new Map<Writer, Map<Reader, Verdict>>();
  readonly localWriters = new Map<Writer, Map<Reader, Verdict>>();
  readonly readers = new Set<Reader>();
  readonly localReaders = new Set<Reader>();

  constructor(
    private readonly table: Map<string, MatchGroup>,
    private readonly key: string,
  ) {
    table.set(key, this);
  }

  static in(table: Map<string, MatchGroup>, key: string): MatchGroup {
    return table.get(key) ?? new MatchGroup(table, key);
  }

  forgetIfEmpty(): void {
    if (this.writers.size + this.readers.size === 0) this.table.delete(this.key);
  }
}

/**
 * Decides which writers and readers match, and tells the local ones of every change. A pair matches if it has the same
 * topic name, a partition in common (DDS 1.4 §2.2.3.13), consistent types (XTypes 1.3 §7.6.3.4) and compatible QoS (the
 * RxO column of DDS 1.4 §2.2.3).
 */
export class Matcher {
  /** An endpoint is local if it has a listener here or in `readerListeners`. Set that before the first `update`. */
  readonly writerListeners = new WeakMap<Endpoint, MatchListener<"reader">>();
  readonly readerListeners = new WeakMap<Endpoint, MatchListener<"writer">>();
  /** Each is called for every writer, local or remote, that appears, changes or goes. */
  readonly writerObservers = new Set<(writer: Writer, isGone: boolean) => void>();
  /** By the topic's name: which matches the local writers, and the local readers, may have there. */
  readonly filters = { writer: new Map<string, MatchFilter>(), reader: new Map<string, MatchFilter>() };
  /** The group of each topic, by its name. */
  readonly #topics = new Map<string, MatchGroup>();
  /** The groups of readers that are compared with one writer alone, by the GUID of that writer. */
  readonly #soleWriters = new Map<string, MatchGroup>();
  readonly #groupsOf = new WeakMap<Endpoint, readonly MatchGroup[]>();

  constructor(
    private readonly rule: MatchRule,
    private readonly types: TypeLookupService,
    private readonly channels: DiscoveryChannels,
    private readonly onInconsistent: (cause: Endpoint, explanation: string) => void,
    /** Called when a local writer must be announced again, since it now offers some peer another encoding. */
    private readonly onRenegotiated: (writer: Writer) => void,
    /** Is told of each new match between an endpoint of ours and one of another participant. */
    private readonly onRemoteMatch: (own: Endpoint, other: Endpoint) => void,
  ) {}

  get writers(): Writer[] {
    return [...this.#topics.values()].flatMap(({ writers }) => [...writers.keys()]);
  }

  get localReaders(): Reader[] {
    return [...this.#topics.values(), ...this.#soleWriters.values()].flatMap(({ localReaders }) => [...localReaders]);
  }

  writersOn(topicName: string): Writer[] {
    return [...(this.#topics.get(topicName)?.writers.keys() ?? [])];
  }

  readersOn(topicName: string): Reader[] {
    return [...(this.#topics.get(topicName)?.readers ?? [])];
  }

  /** Compares the topic's pairs again. Call when one of its `filters` may have changed an answer. */
  rematch(topicName: string): void {
    const group = this.#topics.get(topicName);
    if (group) for (const writer of group.writers.keys()) this.#updateWriter(writer, group);
  }

  /** The endpoints of a local DataWriter or DataReader. The reader of a MultiTopic has one for each topic. */
  localEndpointsOf(handle: InstanceHandle_t): Endpoint[] {
    return [...this.#topics.values()]
      .flatMap(({ localWriters, localReaders }) => [...localWriters.keys(), ...localReaders])
      .filter((endpoint) => endpoint.handle === handle);
  }

  /** Call when an endpoint appears, and whenever its QoS or what is known of its type changes. */
  update(endpoint: Endpoint): void {
    if (endpoint.role === "topic") return;
    const groups = this.#groupsOf.get(endpoint) ?? this.#groupsFor(endpoint);
    this.#groupsOf.set(endpoint, groups);
    if (hasRole(endpoint, "writer")) {
      for (const group of groups) this.#updateWriter(endpoint, group);
      for (const observer of this.writerObservers) observer(endpoint, false);
    } else if (hasRole(endpoint, "reader")) {
      for (const group of groups) this.#updateReader(endpoint, group);
    }
  }

  remove(endpoint: Endpoint, why: UnmatchReason): void {
    const groups = this.#groupsOf.get(endpoint);
    if (!groups) return;
    this.#groupsOf.delete(endpoint);
    if (hasRole(endpoint, "writer")) {
      for (const group of groups) this.#removeWriter(endpoint, group, why);
      for (const observer of this.writerObservers) observer(endpoint, true);
    } else if (hasRole(endpoint, "reader")) {
      for (const group of groups) this.#removeReader(endpoint, group, why);
    }
    for (const group of groups) group.forgetIfEmpty();
    // An announcement may outlast its endpoint, and must not keep the listener and its samples in memory.
    this.writerListeners.delete(endpoint);
    this.readerListeners.delete(endpoint);
  }

  #groupsFor(endpoint: Endpoint): MatchGroup[] {
    const { guid, topicName } = endpoint.data;
    const soleWriter = endpoint.role === "reader" ? this.rule.soleWriterOf(endpoint.data) : undefined;
    if (soleWriter !== undefined) return [MatchGroup.in(this.#soleWriters, soleWriter)];
    const topic = MatchGroup.in(this.#topics, topicName);
    const mayBeSole = hasRole(endpoint, "writer") && this.rule.mayBeSoleWriter(endpoint.data);
    return mayBeSole ? [topic, MatchGroup.in(this.#soleWriters, guid)] : [topic];
  }

  #updateWriter(writer: Writer, group: MatchGroup): void {
    const verdicts = group.writers.get(writer) ?? new Map<Reader, Verdict>();
    group.writers.set(writer, verdicts);
    const isLocal = this.writerListeners.has(writer);
    if (isLocal && !group.localWriters.has(writer)) {
      group.localWriters.set(writer, verdicts);
      writer.encodingsByPeer = new WeakMap();
      const peers = [...new Set(Array.from(group.readers, ({ peer }) => peer))];
      if (peers.filter((peer) => renegotiate(writer, peer, group.readers)).length > 0) this.onRenegotiated(writer);
    }
    for (const reader of isLocal ? group.readers : group.localReaders) this.#compare(writer, reader, verdicts);
  }

  #updateReader(reader: Reader, group: MatchGroup): void {
    group.readers.add(reader);
    if (this.readerListeners.has(reader)) group.localReaders.add(reader);
    for (const writer of group.localWriters.keys()) this.#renegotiate(writer, reader.peer, group);
    for (const [writer, verdicts] of this.#writersFor(reader, group)) this.#compare(writer, reader, verdicts);
  }

  #removeWriter(writer: Writer, group: MatchGroup, why: UnmatchReason): void {
    for (const [reader, verdict] of group.writers.get(writer) ?? []) this.#unmatch(writer, reader, verdict, why);
    group.writers.delete(writer);
    group.localWriters.delete(writer);
  }

  #removeReader(reader: Reader, group: MatchGroup, why: UnmatchReason): void {
    group.readers.delete(reader);
    group.localReaders.delete(reader);
    for (const [writer, verdicts] of this.#writersFor(reader, group)) {
      this.#unmatch(writer, reader, verdicts.get(reader), why);
      verdicts.delete(reader);
    }
    // A peer whose lease has expired loses all its readers at once, and none of them must match in passing.
    if (why === "lease_expired") return;
    for (const writer of group.localWriters.keys()) this.#renegotiate(writer, reader.peer, group);
  }

  #renegotiate(writer: Writer, peer: Reader["peer"], group: MatchGroup): void {
    if (renegotiate(writer, peer, group.readers)) this.onRenegotiated(writer);
  }

  #writersFor(reader: Reader, group: MatchGroup): MatchGroup["writers"] {
    return this.readerListeners.has(reader) ? group.writers : group.localWriters;
  }

  #compare(writer: Writer, reader: Reader, verdicts: Map<Reader, Verdict>): void {
    const writerListener = this.writerListeners.get(writer);
    const readerListener = this.readerListeners.get(reader);
    const { topicName } = writer.data;
    const offered = qosOfferedTo(writer, reader);
    const requested = reader.data.qos;
    const mismatch = topicKindRefusal(writer, reader) ?? typeMismatch(writer, reader, this.types);
    const refusals = refusalsOf(writer, reader);
    const policies = [...new Set([...incompatiblePolicies(offered, requested), ...refusals.map((one) => one.policy)])];
    const earlier = verdicts.get(reader);
    // Each of these lines takes precedence over the one before it.
    let verdict: Verdict = policies.length > 0 ? "incompatible" : "matched";
    if (mismatch) verdict = mismatch === TYPE_PENDING ? "type_pending" : "inconsistent";
    if (!partitionsMatch(offered.partition.name, requested.partition.name)) verdict = "unrelated";
    if (writerListener && this.filters.writer.get(topicName)?.(writer, reader) === false) verdict = "unrelated";
    if (readerListener && this.filters.reader.get(topicName)?.(reader, writer) === false) verdict = "unrelated";
    verdict = this.rule.verdictOn(writer.data, reader.data) ?? verdict;
    verdicts.set(reader, verdict);
    if (verdict === earlier) {
      if (verdict !== "matched") return;
      readerListener?.onChanged?.(writer);
      writerListener?.onChanged?.(reader);
      return;
    }
    trace("writer %s and reader %s on %j: %s", writer.data.guid, reader.data.guid, topicName, verdict);
    this.#unmatch(writer, reader, earlier, "qos_changed");
    if (verdict === "matched") {
      this.channels.onMatch(writer, reader, { event: "matched" });
      readerListener?.onMatched(writer);
      writerListener?.onMatched(reader);
      if (!readerListener) this.onRemoteMatch(writer, reader);
      else if (!writerListener) this.onRemoteMatch(reader, writer);
    } else if (verdict === "incompatible") {
      const explanation = [explainIncompatibility(offered, requested), ...refusals.map((one) => one.explanation)]
        .join(" ")
        .trim();
      if (!isObserver(reader.data)) writerListener?.onIncompatible(policies, explanation);
      readerListener?.onIncompatible(policies, explanation);
      this.channels.onMismatch(writer, reader, undefined);
    } else if (verdict === "inconsistent" && typeof mismatch === "string") {
      this.onInconsistent(writerListener ? reader : writer, mismatch);
      this.channels.onMismatch(writer, reader, mismatch);
    }
  }

  #unmatch(writer: Writer, reader: Reader, verdict: Verdict | undefined, why: UnmatchReason): void {
    if (verdict !== "matched") return;
    this.channels.onMatch(writer, reader, { event: "unmatched", reason: why });
    this.writerListeners.get(writer)?.onUnmatched(reader, why);
    this.readerListeners.get(reader)?.onUnmatched(writer, why);
  }
}
