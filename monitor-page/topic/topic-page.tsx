import { escapeControls } from "../../src/base/escape.js";
import { formatBandwidth, formatRate, plural } from "../format.js";
import { Badge, Card, Events, Mismatches } from "../parts.js";
import type { Answer, DomainView, TopicDetails, TopicView, Traffic } from "../protocol.js";
import { nameOf, type Route } from "../route.js";
import { explainNoRate } from "../topic-table.js";
import { countOf, troublesOf } from "../topics.js";
import { DataCards } from "./data-cards.js";
import { QosTable } from "./qos-table.js";

const RECENT_EVENTS = 8;

export function TopicPage({ route, answer, domain }: { route: Route; answer: Answer; domain: DomainView }) {
  const { id = "", parameters } = route;
  const topic = domain.topics.find((each) => each.id === id);
  const details = answer.topic?.id === id ? answer.topic : undefined;
  const traffic = answer.traffic.find((each) => each.topic === id);
  return (
    <div class="topic-page">
      <header class="wide">
        <h1>
          <bdi>{escapeControls(nameOf(id))}</bdi>
        </h1>
        {troublesOf(topic?.endpoints ?? []).map((state) => (
          <Badge key={state} state={state} />
        ))}
        <p class="facts">
          {topic ? (
            factsOf(topic, traffic).map((fact) => <bdi key={fact}>{fact}</bdi>)
          ) : (
            <span>
              No participant has this topic now. It appears here when one does. <a href="#/topics">See all topics.</a>
            </span>
          )}
        </p>
      </header>
      {details && details.mismatchCount > 0 && (
        <Card title={`Mismatches (${details.mismatchCount})`} wide>
          <Mismatches {...details} />
        </Card>
      )}
      {traffic?.failure && <p class="card wide">The monitor cannot read this topic. {traffic.failure}</p>}
      {traffic?.otherTypeWriters ? (
        <p class="card wide">
          The rate and the samples leave out {plural(traffic.otherTypeWriters, "writer")} with another type than the one
          below.
        </p>
      ) : null}
      {details?.data && <DataCards data={details.data} time={answer.time} parameters={parameters} />}
      {details && details.endpointCount > 0 && <QosTable {...details} />}
      {details && topic && <TypeCard {...details} />}
      <Card title="Recent events">
        <Events entries={answer.log.filter((entry) => entry.topic?.id === id)} count={RECENT_EVENTS} />
      </Card>
    </div>
  );
}

function factsOf({ typeNames, rosName, endpoints }: TopicView, traffic: Traffic | undefined): string[] {
  const writers = countOf("writer", endpoints);
  const rates = traffic?.rates;
  const facts = [...typeNames, plural(writers, "writer"), plural(countOf("reader", endpoints), "reader")];
  if (rosName) facts.unshift(`${rosName} in ROS 2`);
  if (writers === 0) return facts;
  if (!rates) return [...facts, explainNoRate(writers, traffic)];
  facts.push(formatRate(rates.samples), formatBandwidth(rates.bytes));
  return rates.missed > 0 ? [...facts, `the monitor misses ${formatRate(rates.missed)}`] : facts;
}

function TypeCard({ idl, typeProblem, endpoints }: TopicDetails) {
  const isAbandoned = endpoints.length > 0 && endpoints.every(({ state }) => state === "lost");
  const problem = isAbandoned
    ? "The participants that could describe it are lost."
    : `Without the type, samples can be counted but not shown. ${typeProblem}`;
  return (
    <Card title="Type">
      {idl && <pre>{idl.join("\n")}</pre>}
      {typeProblem && <p>{problem}</p>}
      {!idl && !typeProblem && <p class="note">Asking the participants for it…</p>}
    </Card>
  );
}
