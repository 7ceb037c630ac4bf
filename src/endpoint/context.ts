import type { InstanceHandle_t } from "../base/handles.js";
import type { Reactor } from "../base/reactor.js";
import type { RisingTime } from "../base/rising-time.js";
import type { Waiters } from "../base/waiters.js";
import type { TypeSupport } from "../cdr/type-support.js";
import type { Discovery } from "../discovery/discovery.js";
import type { Endpoint } from "../discovery/endpoint.js";
import { OBSERVER } from "../discovery/observers.js";
import type { EndpointData, Role, ServiceRole } from "../discovery/sedp/endpoint-data.js";
import type { TopicQos } from "../qos/entity-qos.js";
import type { NetworkLimits } from "../qos/policies.js";
import type { EntityId, Guid } from "../rtps/messages/guid.js";
import { guidOf } from "../rtps/messages/guid.js";
import type { RtpsParticipant } from "../rtps/participant.js";
import type { LocalType } from "../xtypes/local-type.js";
import { idsOf } from "../xtypes/type-information.js";
import type { Instrumentation } from "./instrumentation.js";
import type { DurabilityServiceTracker } from "./transient/service-tracker.js";

/** What a participant has to finish, and to account for, when it closes or its process exits. */
export interface ShutdownState {
  /** Work that is built on the participant's entities. `close` lets it finish before it deletes them. */
  readonly drainables: Set<Drainable>;
  /** The deleted writers that still have data to deliver. `close` waits for them next. */
  readonly lingeringWriters: Set<LingeringWriter>;
  /** What `close` stops last, just before the sockets: a durability service, for one, which those writers may need. */
  readonly closeables: Set<{ close(): Promise<void> }>;
  /** The writers whose next change of QoS waits for readers. A process that exits applies each change at once. */
  readonly pendingQosChanges: Set<{ applyNext(): void }>;
  /** How many samples were neither delivered nor stored, over all the writers that have ended. */
  undeliveredCount: number;
}

/** What all the entities of one participant share. */
export interface ParticipantContext extends ShutdownState {
  readonly reactor: Reactor;
  readonly rtps: RtpsParticipant;
  readonly discovery: Discovery;
  readonly durabilityServices: DurabilityServiceTracker;
  readonly limits: NetworkLimits;
  /** Gives the source timestamps of BY_SOURCE_TIMESTAMP writers. */
  readonly risingTime: RisingTime;
  /**
   * A tool that only watches sets this before it creates any entity. Writers then neither wait for its readers nor
   * count them in their statuses.
   */
  isObserver: boolean;
  /** Undefined unless `dcps/telemetry` has instrumented the participant. */
  instrumentation: Instrumentation | undefined;
  newEntityId(kind: number): EntityId;
  /** Passes what a user's listener or handler threw to the participant's `error` event. */
  readonly reportError: (error: unknown) => void;
  /** Tells the user, once, of a mistake that would otherwise be silent. */
  warn(message: string, detail?: string): void;
}

/** A deleted writer that still waits for acknowledgements. */
export interface LingeringWriter {
  /** Resolves once the writer has left the domain. */
  readonly done: Promise<void>;
  /** Sets a fixed limit on the wait, which the readers' progress no longer extends. */
  giveUpAfter(milliseconds: number): void;
}

/** Something that holds messages of its own on top of the participant's entities, as producers and consumers do. */
export interface Drainable {
  /** Runs inside each call of `close`, so that it can tell whether one of its own handlers is the caller. */
  noteCaller(): void;
  /**
   * Delivers what it holds, and resolves to the number of messages that it could not. It never rejects.
   * `maxWaitMs` is undefined if the caller of `close` gave no `max_wait`.
   */
  drain(maxWaitMs: number | undefined): Promise<number>;
  /** Set on a layer whose handlers give replies. */
  readonly lastReplies?: LastReplies;
}

/**
 * The replies of handlers that await their own participant's `close`, which therefore cannot wait for them. To those
 * handlers it resolves once all else is closed. It then sends their replies, and leaves the domain.
 */
export interface LastReplies {
  /** Whether the running code belongs to a handler that has yet to give its reply. */
  isOwedByCaller(): boolean;
  /** After `drain`, the participant's children that the replies need. It is empty if no handler awaits the close. */
  neededEntities(): readonly object[];
  /** Waits for the handlers to return, and for their replies to be acknowledged. It never rejects. */
  send(): Promise<void>;
  /** The process is exiting. Tells the requesters that no reply will come. */
  abandon(): void;
}

/** The DataWriter or DataReader that an endpoint works for. */
export interface EndpointOwner {
  readonly context: ParticipantContext;
  readonly handle: InstanceHandle_t;
  /** How messages name it, such as `DataWriter on "Readings"`. */
  readonly label: string;
  readonly isDeleted: boolean;
  /** Its pending `wait_for_*` calls. */
  readonly waiters: Waiters;
  readonly pairing?: Pairing | undefined;
}

/** A writer and a reader that announce each other's GUIDs get their own before they are enabled. */
export interface Pairing {
  readonly guid: Guid;
  readonly service: ServiceRole;
}

/** What an endpoint needs to know of its Topic. */
export interface TopicInfo {
  readonly name: string;
  readonly typeName: string;
  readonly type: TypeSupport;
  readonly localType: LocalType | undefined;
  readonly qos: TopicQos;
}

export function newGuid(context: ParticipantContext, entityKind: number): Guid {
  return guidOf(context.rtps.prefix, context.newEntityId(entityKind));
}

/** Gives one of this participant's writers, readers or topics its GUID, and the record that discovery announces. */
export function localEndpoint<R extends Role>(
  { context, handle, pairing }: Pick<EndpointOwner, "context" | "handle" | "pairing">,
  role: R,
  entityKind: number,
  topic: Pick<TopicInfo, "name" | "typeName" | "localType">,
  qos: EndpointData<R>["qos"],
): Endpoint<R> {
  const { guid = newGuid(context, entityKind), service } = pairing ?? {};
  const { name: topicName, typeName, localType } = topic;
  const typeIds = localType && idsOf(localType.objects);
  const properties = new Map(context.isObserver && role !== "writer" ? [[OBSERVER, "1"]] : []);
  const data = { guid, topicName, typeName, typeIds, localType, qos, unicastLocators: [], service, properties };
  return { role, handle, peer: context.discovery.self, data };
}
