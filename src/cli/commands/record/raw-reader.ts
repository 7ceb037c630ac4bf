import { newHandle } from "../../../base/handles.js";
import type { Endpoint, MatchListener } from "../../../discovery/endpoint.js";
import { REPRESENTATION_IDS } from "../../../discovery/matching/representations.js";
import { OBSERVER } from "../../../discovery/observers.js";
import { newGuid, type ParticipantContext } from "../../../endpoint/context.js";
import { standardQos } from "../../../qos/entity-qos.js";
import { RELIABLE_RELIABILITY_QOS } from "../../../qos/policies.js";
import { mergeQos } from "../../../qos/resolve.js";
import { EntityKind, entityIdOf } from "../../../rtps/messages/guid.js";
import { StatefulReader } from "../../../rtps/reader/stateful-reader.js";
import type { ChangeSink } from "../../../rtps/reader/writer-proxy.js";
import type { ReaderChoice } from "../../reader-choice.js";

export interface ReaderSpec {
  readonly topicName: string;
  readonly typeName: string;
  /** Some products match only endpoints whose GUIDs agree on this. */
  readonly isKeyed: boolean;
  readonly choice: ReaderChoice;
}

/**
 * An observer that passes on each matched writer's changes as they arrived. A DataReader would need the type first,
 * and would drop what EXCLUSIVE ownership hides. This one announces no type, and so matches by the type's name.
 */
export class RawReader implements MatchListener<"writer"> {
  readonly #endpoint: Endpoint<"reader">;
  readonly #reader: StatefulReader;

  constructor(
    private readonly context: ParticipantContext,
    readonly spec: ReaderSpec,
    private readonly sinkFor: (writer: Endpoint<"writer">) => ChangeSink,
  ) {
    const { topicName, typeName, isKeyed, choice } = spec;
    const guid = newGuid(context, isKeyed ? EntityKind.KEYED_READER : EntityKind.READER);
    const qos = {
      ...mergeQos(standardQos("DataReader"), choice.endpoint),
      ...standardQos("Subscriber"),
      ...choice.group,
      representation: { value: Object.values(REPRESENTATION_IDS) },
      topic_data: { value: new Uint8Array() },
    };
    const data = { guid, topicName, typeName, qos, unicastLocators: [], properties: new Map([[OBSERVER, "1"]]) };
    this.#endpoint = { role: "reader", handle: newHandle(), peer: context.discovery.self, data };
    this.#reader = new StatefulReader(entityIdOf(guid), context.rtps, context.limits.max_sample_bytes);
    context.discovery.matcher.readerListeners.set(this.#endpoint, this);
    context.discovery.announceEndpoint(this.#endpoint);
  }

  onMatched(writer: Endpoint<"writer">): void {
    const { peer, data } = writer;
    const attributes = {
      flow: peer.flowFor(data.qos.reliability.kind === RELIABLE_RELIABILITY_QOS, data.unicastLocators),
      reliable: this.spec.choice.endpoint.reliability.kind === RELIABLE_RELIABILITY_QOS,
      traits: peer.traits,
    };
    this.#reader.matchedWriterAdd(data.guid, attributes, this.sinkFor(writer));
  }

  onUnmatched({ data }: Endpoint<"writer">): void {
    this.#reader.matchedWriterLookup(data.guid)?.abandon();
    this.#reader.matchedWriterRemove(data.guid);
  }

  onIncompatible(): void {}

  close(): void {
    this.context.discovery.disposeEndpoint(this.#endpoint);
  }
}
