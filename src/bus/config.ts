import { formatValue, type Path } from "../config/check.js";
import { type Document, type DocumentFormat, documentOf, errorInDocument, readDocument } from "../config/document.js";
import { BOOLEAN, INT32, integer, list, NAME, record } from "../config/schema.js";
import {
  type Environment,
  fileSchema,
  fromFile,
  initialQos,
  LAST_DOMAIN_ID,
  POLICY_SCHEMAS,
  resolveQos,
} from "../dcps/extension.js";
import type { DomainParticipantQos, NetworkQosPolicy, PartialQos } from "../index.js";

type OneOrMore<T> = T | readonly T[];

/** A topic that a node publishes or subscribes to. */
export interface BusTopicConfig {
  readonly name: string;
  /**
   * If true, which is the default, lost messages are sent again and a slow subscriber holds senders back. If false,
   * each is sent once, over UDP.
   */
  readonly reliable?: boolean;
  /** The priority of a publisher's messages. On a saturated link, a higher one leaves first. Default 0. */
  readonly priority?: number;
}

/** What a node does in one domain. */
export interface BusDomainConfig {
  readonly id: number;
  readonly publisher?: OneOrMore<{ readonly topic?: OneOrMore<BusTopicConfig> }>;
  readonly subscriber?: OneOrMore<{ readonly topic?: OneOrMore<BusTopicConfig> }>;
}

/** A node's configuration, as its JSON file has it. */
export interface BusConfig {
  /** It needs a `name`, unless `DCPS_NAME` is set. */
  readonly node: PartialQos<NetworkQosPolicy>;
  readonly domain: OneOrMore<BusDomainConfig>;
}

export type TopicSettings = Required<BusTopicConfig>;

export interface DomainSettings {
  readonly id: number;
  readonly publishes: readonly TopicSettings[];
  readonly subscribes: readonly TopicSettings[];
}

export interface Settings {
  readonly network: NetworkQosPolicy;
  readonly domains: readonly DomainSettings[];
}

/** A domain's `publisher` or `subscriber` elements. */
type TopicLists = readonly { readonly topic?: readonly BusTopicConfig[] }[];

/** A `BusConfig` that has passed its schema, in which whatever may repeat has become an array. */
interface FileData {
  readonly node: object;
  readonly domain: readonly {
    readonly id: number;
    readonly publisher?: TopicLists;
    readonly subscriber?: TopicLists;
  }[];
}

/** The topic on which nodes describe themselves. */
export const NODES_TOPIC = "sdds/nodes";
const TOPIC_LISTS = list(record({ topic: list(record({ name: NAME, reliable: BOOLEAN, priority: INT32 }, ["name"])) }));
const DOMAIN = record({ id: integer(0, LAST_DOMAIN_ID), publisher: TOPIC_LISTS, subscriber: TOPIC_LISTS }, ["id"]);

export const BUS_FORMAT: DocumentFormat = {
  root: "sdds",
  schema: record(
    {
      $schema: NAME,
      node: fileSchema(POLICY_SCHEMAS.network),
      domain: { ...list(DOMAIN), title: "one or more domains, each with an id", minItems: 1 },
    },
    ["node", "domain"],
  ),
};

export async function loadSettings(config: string | URL | BusConfig, environment: Environment = {}): Promise<Settings> {
  const isObject = typeof config === "object" && !(config instanceof URL);
  const document = await (isObject
    ? documentOf<FileData>("Bus configuration", config, BUS_FORMAT)
    : readDocument<FileData>(config, BUS_FORMAT));
  return {
    network: networkOf(document, environment),
    domains: document.data.domain.map(({ id, publisher = [], subscriber = [] }, index, domains) => {
      if (domains.findIndex((other) => other.id === id) < index) {
        throw errorInDocument(document, ["domain", index], `domain ${id} is given twice. Merge the two.`);
      }
      return {
        id,
        publishes: topicsOf(document, publisher, ["domain", index, "publisher"]),
        subscribes: topicsOf(document, subscriber, ["domain", index, "subscriber"]),
      };
    }),
  };
}

function networkOf(document: Document<FileData>, environment: Environment): NetworkQosPolicy {
  const { node, domain: domains } = document.data;
  const refuse = (message: string) => errorInDocument(document, ["node"], message);
  if (!("name" in node && node.name) && !environment.DCPS_NAME?.trim()) {
    throw refuse("node.name is missing. Give the node a name, or set DCPS_NAME.");
  }
  const changes = {
    network: fromFile(POLICY_SCHEMAS.network, node, document.directory),
  } as PartialQos<DomainParticipantQos>;
  const initial = initialQos("DomainParticipant", environment, changes);
  const { network } = resolveQos("DomainParticipant", initial, changes, document.placeOf(["node"]));
  if (network.port !== undefined && domains.length > 1) {
    throw refuse(
      `node.port (or DCPS_PORT) is ${network.port}, but each of the node's ${domains.length} domains needs a port of ` +
        "its own. Open one node for each domain, or leave the port out.",
    );
  }
  return network;
}

function topicsOf(document: Document<FileData>, lists: TopicLists, path: Path): TopicSettings[] {
  const topics = new Map<string, TopicSettings>();
  for (const [listIndex, { topic = [] }] of lists.entries()) {
    for (const [index, { name, reliable = true, priority = 0 }] of topic.entries()) {
      const at = [...path, listIndex, "topic", index];
      if (name === NODES_TOPIC)
        throw errorInDocument(document, at, `the bus keeps "${name}" for itself. Rename the topic.`);
      if (topics.has(name)) {
        const message = `the ${path.at(-1)} has the topic ${formatValue(name)} twice. Keep one.`;
        throw errorInDocument(document, at, message);
      }
      topics.set(name, { name, reliable, priority });
    }
  }
  return [...topics.values()];
}
