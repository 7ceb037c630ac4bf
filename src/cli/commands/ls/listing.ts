import { isDeepStrictEqual } from "node:util";
import { plural } from "../../../base/plural.js";
import { formatDuration } from "../../../base/time.js";
import { DURATION_INFINITE, DURATION_ZERO, type Duration_t } from "../../../index.js";
import { shortKindName } from "../../../qos/short-kind-name.js";
import { GRAPH_TOPIC } from "../../../ros/graph/graph-type.js";
import { describeInRos, participantsOf, reportOf, silentEndpointsOf } from "../../domain-report.js";
import type { DomainSnapshot, Endpoint, TopicMembers } from "../../domain-snapshot.js";
import { describeNetworkScope } from "../../explain-absence.js";
import { labelOf, ownerLabelOf } from "../../labels.js";
import { describeProblems } from "../../problems.js";
import { type Service, servicesIn } from "../../services.js";
import { table } from "./table.js";

/** The whole snapshot, as one line of JSON. Bytes are base64, as in samples. */
export function listAsJson(snapshot: DomainSnapshot): string[] {
  const bytesAsText = function (this: Record<string, unknown>, name: string, value: unknown) {
    const original = this[name];
    return original instanceof Uint8Array ? Buffer.from(original).toString("base64") : value;
  };
  return [JSON.stringify(reportOf(snapshot), bytesAsText)];
}

/** The topics that carry the graph, the services and the actions of ROS 2 are shown as what they carry. */
export function listAsText(snapshot: DomainSnapshot): string[] {
  const topics = snapshot.byTopic();
  const services = servicesIn(topics).filter(({ kind }) => kind !== "rpc");
  for (const name of [GRAPH_TOPIC, ...services.flatMap((service) => service.topics)]) topics.delete(name);
  const counts = `${plural(snapshot.participants.size, "participant")} and ${plural(topics.size, "topic")}`;
  const silent = silentEndpointsOf(snapshot);
  const sections = [
    listParticipants(snapshot),
    listNodes(snapshot),
    ...Array.from(topics, ([name, members]) => listTopic(snapshot, name, members, silent)),
    listServices(snapshot, "service", services),
    listServices(snapshot, "action", services),
    describeProblems(snapshot.participant),
  ];
  return [
    `${counts} on ${describeNetworkScope(snapshot.participant)}`,
    ...sections.flatMap((lines) => (lines.length > 0 ? ["", ...lines] : [])),
  ];
}

/** Empty if there are no rows. */
function tableWith(headings: string[], rows: readonly string[][]): string[] {
  return rows.length > 0 ? table([headings, ...rows]) : [];
}

function listParticipants(snapshot: DomainSnapshot): string[] {
  const rows = participantsOf(snapshot).map((details) => [
    labelOf(details),
    `${details.vendor} ${details.version}`.trim(),
    details.link,
    details.address,
  ]);
  return tableWith(["PARTICIPANT", "VENDOR", "LINK", "ADDRESS"], rows);
}

function listNodes(snapshot: DomainSnapshot): string[] {
  const labels = new Map(participantsOf(snapshot).map((details) => [details.guid_prefix, labelOf(details)]));
  const rows = snapshot.rosGraph.nodes.map(({ name, participant }) => [name, labels.get(participant) ?? participant]);
  return tableWith(["ROS NODE", "PARTICIPANT"], rows);
}

function listTopic(
  snapshot: DomainSnapshot,
  name: string,
  { typeNames, writers, readers, observers }: TopicMembers,
  silent: ReadonlySet<string>,
): string[] {
  const row = (role: string) => (endpoint: Endpoint) => [
    `  ${role}`,
    ownerLabelOf(snapshot, endpoint),
    summarizeQos(endpoint) + (silent.has(endpoint.discovered.data.guid) ? "; has not acknowledged a match" : ""),
  ];
  const ros = describeInRos(name, typeNames);
  return [
    `${name} (${[...typeNames].join(", ")})${ros ? `, in ROS ${ros.name} (${ros.type_names.join(", ")})` : ""}`,
    ...table([...writers.map(row("writer")), ...readers.map(row("reader")), ...observers.map(row("observer"))]),
  ];
}

function listServices(snapshot: DomainSnapshot, kind: Service["kind"], services: readonly Service[]): string[] {
  const ownerOf = (endpoint: Endpoint) =>
    snapshot.rosGraph.nodeOf(endpoint.discovered)?.name ?? ownerLabelOf(snapshot, endpoint);
  const owners = (endpoints: readonly Endpoint[]) => [...new Set(endpoints.map(ownerOf))].join(", ") || "-";
  const rows = services
    .filter((service) => service.kind === kind)
    .map(({ name, typeNames, servers, clients }) => [
      name,
      [...typeNames].join(", "),
      owners(servers),
      owners(clients),
    ]);
  return tableWith([`ROS ${kind.toUpperCase()}`, "TYPE", "SERVERS", "CLIENTS"], rows);
}

/** Reliability and durability, and whatever else is not the default. */
function summarizeQos(qos: Endpoint): string {
  const kind = (value: string, usual: string, label = "") =>
    shortKindName(value) !== usual && label + shortKindName(value);
  const duration = (label: string, value: Duration_t, usual = DURATION_INFINITE) =>
    !isDeepStrictEqual(value, usual) && `${label} ${formatDuration(value)}`;
  const { presentation, partition, liveliness } = qos;
  return [
    shortKindName(qos.reliability.kind),
    shortKindName(qos.durability.kind),
    partition.name.length > 0 && `partition ${partition.name.map((name) => JSON.stringify(name)).join(" ")}`,
    kind(qos.ownership.kind, "SHARED"),
    "ownership_strength" in qos && qos.ownership_strength.value !== 0 && `strength ${qos.ownership_strength.value}`,
    duration("deadline", qos.deadline.period),
    duration("latency budget", qos.latency_budget.duration, DURATION_ZERO),
    kind(liveliness.kind, "AUTOMATIC"),
    duration("lease", liveliness.lease_duration),
    "lifespan" in qos && duration("lifespan", qos.lifespan.duration),
    "time_based_filter" in qos && duration("separation", qos.time_based_filter.minimum_separation, DURATION_ZERO),
    kind(qos.destination_order.kind, "BY_RECEPTION_TIMESTAMP"),
    kind(presentation.access_scope, "INSTANCE", "presentation "),
    presentation.coherent_access && "coherent",
    presentation.ordered_access && "ordered",
  ]
    .filter(Boolean)
    .join(", ");
}
