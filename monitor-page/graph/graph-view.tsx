import { useMemo } from "preact/hooks";
import { matches } from "../format.js";
import { InternalSwitch, Search, Switch } from "../parts.js";
import type { DomainView, LogEntry, ParticipantView } from "../protocol.js";
import { participantLink, type Route } from "../route.js";
import { listedTopics } from "../topics.js";
import { Diagram } from "./diagram.js";
import { foldTopics, type Graph, graphOf, subgraphOf, surroundingsOf } from "./graph.js";
import { Overview, ParticipantCard } from "./side-cards.js";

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
