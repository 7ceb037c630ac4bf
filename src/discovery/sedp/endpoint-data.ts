import { BoundedMap } from "../../base/collections/bounded-map.js";
import type { Locator } from "../../base/locator.js";
import { standardQos, type TopicQos } from "../../qos/entity-qos.js";
import type { OfferedQos, RequestedQos } from "../../qos/matching.js";
import { GUID_UNKNOWN, type Guid, guidOf, PARTICIPANT_ENTITY, prefixOf } from "../../rtps/messages/guid.js";
import { readLocators, writeLocators } from "../../rtps/messages/locator.js";
import { Pid } from "../../rtps/messages/parameter-ids.js";
import type { ParameterList, Properties } from "../../rtps/messages/parameter-list.js";
import { ParameterWriter } from "../../rtps/messages/parameter-writer.js";
import { LOCAL_TRAITS } from "../../rtps/vendors/peer-traits.js";
import type { LocalType } from "../../xtypes/local-type.js";
import type { TypeIds } from "../../xtypes/type-information.js";
import type { ParticipantProxy } from "../spdp/participant-proxy.js";
import { type ForeignQos, type QosDialect, readQos, writeQos } from "./qos-parameters.js";
import { readTypeIds, withTypeProperties, writeTypeInformation } from "./type-parameters.js";

export interface AnnouncedQos {
  writer: OfferedQos;
  reader: RequestedQos;
  topic: TopicQos;
}

export type Role = keyof AnnouncedQos;

/** What the writer and the reader of a requester or a replier announce of each other (DDS-RPC 1.0 §7.6.2). */
export interface ServiceRole {
  /** The other one of the pair. */
  readonly relatedGuid: Guid;
  /** The name by which a request can ask for this replier. */
  readonly instanceName: string | undefined;
}

/**
 * What SEDP announces of an endpoint: the standard's DiscoveredWriterData, DiscoveredReaderData or DiscoveredTopicData.
 */
export interface EndpointData<R extends Role = Role> {
  readonly guid: Guid;
  readonly topicName: string;
  readonly typeName: string;
  /** Undefined if it announces no type information. If a `dcps` peer gives only a minimal id, it has no description. */
  readonly typeIds?: TypeIds | undefined;
  /** The type that `typeIds` identify, if the endpoint is local. */
  readonly localType?: LocalType | undefined;
  readonly qos: AnnouncedQos[R];
  /** Whether it is a reader that has announced no TYPE_CONSISTENCY_ENFORCEMENT. */
  readonly lacksTypeConsistency?: boolean;
  /** Undefined if the endpoint is local. */
  readonly foreignQos?: ForeignQos;
  /** Its own unicast locators. If there are none, it receives at its participant's default locators. */
  readonly unicastLocators: readonly Locator[];
  readonly service?: ServiceRole | undefined;
  readonly properties: Properties;
}

/** The part of an announcement that many endpoints may have in common. */
type Description<R extends Role> = Omit<EndpointData<R>, "guid" | "topicName">;

const NAMES = [Pid.ENDPOINT_GUID, Pid.PARTICIPANT_GUID, Pid.KEY_HASH, Pid.TOPIC_NAME];
const DESCRIPTIONS_REMEMBERED = 256;
const MAX_REMEMBERED_BYTES = 4096;

function inheritedDefaults() {
  const { presentation, partition, group_data } = standardQos("Publisher");
  return { presentation, partition, group_data, topic_data: { value: new Uint8Array(0) } };
}

const DEFAULTS: { readonly [R in Role]: () => AnnouncedQos[R] } = {
  writer: () => ({ ...standardQos("DataWriter"), ...inheritedDefaults() }),
  reader: () => ({ ...standardQos("DataReader"), ...inheritedDefaults() }),
  topic: () => standardQos("Topic"),
};

/** With no `peer`, the announcement is as `dcps` reads it. */
export function encodeEndpointData(data: EndpointData, peer?: ParticipantProxy, role?: Role): Buffer {
  const traits = peer?.traits ?? LOCAL_TRAITS;
  const out = ParameterWriter.payload();
  out.begin(Pid.ENDPOINT_GUID).hex(data.guid);
  out.begin(Pid.PARTICIPANT_GUID).hex(guidOf(prefixOf(data.guid), PARTICIPANT_ENTITY));
  out.begin(Pid.TOPIC_NAME).string(data.topicName);
  out.begin(Pid.TYPE_NAME).string(data.typeName);
  writeQos(out, data.qos, traits);
  if (role === "reader" && peer?.readerLocators) {
    writeLocators(out, Pid.UNICAST_LOCATOR, peer.readerLocators.unicast);
    writeLocators(out, Pid.MULTICAST_LOCATOR, peer.readerLocators.multicast);
  }
  if (data.service) out.begin(Pid.RELATED_ENTITY_GUID).hex(data.service.relatedGuid);
  if (data.service?.instanceName) out.begin(Pid.SERVICE_INSTANCE_NAME).string(data.service.instanceName);
  writeTypeInformation(out, data, traits);
  return out.properties(withTypeProperties(data, traits)).finish();
}

/**
 * Decodes one role's announcements. Most differ from an earlier one only in GUID and topic name, and then share its
 * decoded QoS and type, which saves time and memory.
 */
export class EndpointDecoder<R extends Role> {
  readonly #recent = new BoundedMap<string, Description<R>>(DESCRIPTIONS_REMEMBERED);

  constructor(readonly role: R) {}

  decode(list: ParameterList, dialect: QosDialect = LOCAL_TRAITS): EndpointData<R> {
    const guid = list.require(Pid.ENDPOINT_GUID).hex(16);
    const topicName = list.require(Pid.TOPIC_NAME).string();
    const fingerprint = `${+dialect.countsNanoseconds}${+dialect.mayDisablePositiveAcks}${list.fingerprint(NAMES)}`;
    let rest = this.#recent.get(fingerprint);
    if (!rest) {
      rest = decodeDescription(this.role, list, dialect);
      if (fingerprint.length <= MAX_REMEMBERED_BYTES) this.#recent.set(fingerprint, rest);
    }
    return { guid, topicName, ...rest };
  }
}

function decodeDescription<R extends Role>(role: R, list: ParameterList, dialect: QosDialect): Description<R> {
  const properties = list.properties();
  return {
    typeName: list.require(Pid.TYPE_NAME).string(),
    typeIds: readTypeIds(list, properties),
    lacksTypeConsistency: role === "reader" && !list.get(Pid.TYPE_CONSISTENCY),
    ...readQos(list, DEFAULTS[role](), role, dialect),
    unicastLocators: readLocators(list, Pid.UNICAST_LOCATOR),
    service: readServiceRole(list),
    properties,
  };
}

function readServiceRole(list: ParameterList): ServiceRole | undefined {
  const relatedGuid = list.get(Pid.RELATED_ENTITY_GUID)?.hex(16);
  if (relatedGuid === undefined || relatedGuid === GUID_UNKNOWN) return undefined;
  return { relatedGuid, instanceName: list.get(Pid.SERVICE_INSTANCE_NAME)?.string() || undefined };
}
