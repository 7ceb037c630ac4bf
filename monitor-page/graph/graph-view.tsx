import { useMemo } from "preact/hooks";
import { matches } from "../format.js";
import { Badge, Card, Events, InternalSwitch, Mismatches, Search, Switch, TopicLink } from "../parts.js";
import type { DomainView, EndpointView, LogEntry, ParticipantView } from "../protocol.js";
import { participantLink, type Route } from "../route.js";
import { listedTopics, troublesOf } from "../topics.js";
import { Diagram } from "./diagram.js";
import { foldTopics, type Graph, graphOf, subgraphOf, surroundingsOf } from "./graph.js";

const RECENT_EVENTS = 6;
/** With more topics than this, the whole domain is drawn as who talks to whom. */
const MAX_UNFOLDED_TOPICS = 60;

/** A participant is shown with its topics and those that it talks to, and what a search finds with its neighbours. */
function chosenPart(whole: Graph, participant: ParticipantView | undefined, search: string): Graph {
  const graph = participant ? subgraphOf(whole, surroundingsOf(whole, participantLink(participant.id), 2)) : whole;
  if (!search) return graph;
  const found = new Set(graph.nodes.filter(({ description }) => matches(search, [description])).map(({ id }) => id));
  const edges = graph.edges.filter(({ source, target }) => found.has(source) || found.has(target));
  return subgraphOf(graph, new Set([...found, ...edges.flatMap(({ source, target }) => [source, target])]));
}

export function GraphView({ route, domain, log }: { route: Route; domain: DomainView; log: LogEntry[] }) {
  return useMemo(() => {
    const { id, parameters } = route;
    const participant = domain.participants.find((each) => each.id === id);
    const search = parameters.get("search")?.trim() ?? "";
    const topics = listedTopics(domain.topics, parameters);
    const part = chosenPart(graphOf(domain, topics), participant, search);
    const isWhole = !participant && !search;
    const isLarge = isWhole && topics.length > MAX_UNFOLDED_TOPICS;
    const isUnfolded = isLarge && parameters.has("unfolded");
    const graph = isLarge && !isUnfolded ? foldTopics(part) : part;
    return (
      <div class="view with-aside">
        <h1 class="unseen">Graph</h1>
        <div class="toolbar">
          <Search label="Search the graph" parameters={parameters} />
          {id && <a href="#/graph">← The whole domain</a>}
          {id && !participant && <span class="muted">That participant has left.</span>}
          {isLarge && <Switch label={`Draw all ${topics.length} topics`} name="unfolded" parameters={parameters} />}
          <InternalSwitch domain={domain} parameters={parameters} />
        </div>
        <Diagram key={`${participant?.id} ${isUnfolded} ${search}`} graph={graph} isOverview={isWhole && !isUnfolded} />
        <aside>
          {participant ? (
            <ParticipantCard participant={participant} domain={domain} />
          ) : (
            <Overview domain={domain} log={log} />
          )}
        </aside>
      </div>
    );
  }, [route, domain, log]);
}

function Overview({ domain, log }: { domain: DomainView; log: LogEntry[] }) {
  const { mismatchCount, problems, participants } = domain;
  return (
    <>
      {problems.length > 0 && (
        <Card title="Network problems">
          {problems.map((problem) => (
            <p key={problem}>{problem}</p>
          ))}
        </Card>
      )}
      <Card title={`Mismatches (${mismatchCount})`}>
        {mismatchCount > 0 ? <Mismatches {...domain} /> : <p class="note">No writer is kept from a reader.</p>}
      </Card>
      <Card title="Recent events">
        <Events entries={log} count={RECENT_EVENTS} />
      </Card>
      <Card title="Participants">
        <ul class="list">
          {participants.map(({ id, label, vendor, isLost }) => (
            <li key={id}>
              <a class="name" href={participantLink(id)}>
                {label}
              </a>
              {isLost ? <Badge state="lost" /> : <span class="muted">{vendor}</span>}
            </li>
          ))}
        </ul>
      </Card>
    </>
  );
}

function ParticipantCard({ participant, domain }: { participant: ParticipantView; domain: DomainView }) {
  const { id, label, vendor, address, nodes, isLost } = participant;
  const facts = { Vendor: vendor, Link: address, "GUID prefix": id, "ROS 2 nodes": nodes.join(", ") };
  const mismatches = domain.mismatches.filter((it) => it.participants.includes(id));
  const topicsWith = (role: EndpointView["role"]) => {
    const items = domain.topics.flatMap((topic) => {
      const own = topic.endpoints.filter((it) => it.participant === id && it.role === role);
      const [trouble] = troublesOf(own);
      if (own.length === 0) return [];
      return (
        <li key={topic.id}>
          <TopicLink topic={topic} />
          {trouble && <Badge state={trouble} />}
        </li>
      );
    });
    return items.length > 0 ? <ul class="list">{items}</ul> : <p class="note">No topic.</p>;
  };
  return (
    <>
      <Card title={label} tools={isLost && <Badge state="lost" />}>
        <ul class="list">
          {Object.entries(facts)
            .filter(([, value]) => value)
            .map(([name, value]) => (
              <li key={name}>
                <span class="muted">{name}</span>
                <bdi>{value}</bdi>
              </li>
            ))}
        </ul>
      </Card>
      {mismatches.length > 0 && (
        <Card title="Mismatches">
          <Mismatches mismatches={mismatches} mismatchCount={mismatches.length} />
        </Card>
      )}
      <Card title="Writes">{topicsWith("writer")}</Card>
      <Card title="Reads">{topicsWith("reader")}</Card>
    </>
  );
}
