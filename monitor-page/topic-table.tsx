import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { formatBandwidth, formatRate, plural } from "./format.js";
import { Badge, InternalSwitch, Search, Switch, TopicLink } from "./parts.js";
import type { DomainView, TopicView, Traffic } from "./protocol.js";
import { countOf, listedTopics, topicMatches, troublesOf } from "./topics.js";
import { useSize } from "./use-size.js";

/** In pixels. All rows have this height, so that only those near the screen need to exist. */
const ROW_HEIGHT = 36;
const SPARE_ROWS = 10;
/** Rows that only scroll past are not subscribed to. */
const SETTLING_MS = 250;

interface Props {
  readonly parameters: URLSearchParams;
  readonly domain: DomainView;
  readonly traffic: Traffic[];
  onRowsOnScreen(ids: string): void;
}

export function TopicTable({ parameters, domain, traffic, onRowsOnScreen }: Props) {
  const topics = useMemo(
    () =>
      listedTopics(domain.topics, parameters)
        .filter((topic) => topicMatches(parameters.get("search") ?? "", topic))
        .filter(({ endpoints }) => !parameters.has("trouble") || troublesOf(endpoints).length > 0),
    [domain, parameters],
  );
  const scroller = useRef<HTMLDivElement>(null);
  const [scrolledRows, setScrolledRows] = useState(0);
  const rowsThatFit = Math.ceil(useSize(scroller).height / ROW_HEIGHT);
  const first = Math.max(0, Math.min(scrolledRows, topics.length - rowsThatFit));
  const [start, end] = [Math.max(0, first - SPARE_ROWS), Math.min(topics.length, first + rowsThatFit + SPARE_ROWS)];
  const measured = parameters.has("unmeasured") ? [] : topics.slice(first, first + rowsThatFit);
  const ids = measured.map(({ id }) => id).join();
  useEffect(() => {
    const timer = setTimeout(onRowsOnScreen, SETTLING_MS, ids);
    return () => clearTimeout(timer);
  }, [ids]);
  useEffect(() => () => onRowsOnScreen(""), []);

  return (
    <div class="view">
      <h1 class="unseen">Topics</h1>
      <div class="toolbar">
        <Search label="Search topics and types" parameters={parameters} />
        <Switch label="Only those in trouble" name="trouble" parameters={parameters} />
        <Switch label="Do not subscribe" name="unmeasured" parameters={parameters} />
        <InternalSwitch domain={domain} parameters={parameters} />
      </div>
      <div
        class="card scrolling topics"
        ref={scroller}
        onScroll={({ currentTarget }) => setScrolledRows(Math.floor(currentTarget.scrollTop / ROW_HEIGHT))}
      >
        <div style={{ paddingTop: start * ROW_HEIGHT, paddingBottom: (topics.length - end) * ROW_HEIGHT }}>
          <table aria-label="Topics" aria-rowcount={topics.length + 1}>
            <thead>
              <tr aria-rowindex={1}>
                <th>Topic</th>
                <th class="optional">Type</th>
                <th class="number count optional">Writers</th>
                <th class="number count optional">Readers</th>
                <th class="number rate">Rate</th>
                <th class="number rate">Bandwidth</th>
                <th class="status">Status</th>
              </tr>
            </thead>
            <tbody>
              {topics.slice(start, end).map((topic, index) => (
                <Row
                  key={topic.id}
                  topic={topic}
                  index={start + index}
                  traffic={traffic.find((it) => it.topic === topic.id)}
                />
              ))}
            </tbody>
          </table>
        </div>
        {topics.length === 0 && <p class="note">No topic fits.</p>}
      </div>
      <p class="note">
        {plural(topics.length, "topic")}. The monitor subscribes only to the rows on screen, and shows what reached it
        in the last 5 seconds.
      </p>
    </div>
  );
}

function Row({ topic, index, traffic }: { topic: TopicView; index: number; traffic: Traffic | undefined }) {
  const [writers, readers] = [countOf("writer", topic.endpoints), countOf("reader", topic.endpoints)];
  const troubles = troublesOf(topic.endpoints);
  const rates = traffic?.rates;
  const omission = traffic && omissionOf(traffic);
  return (
    <tr aria-rowindex={index + 2} style={{ height: ROW_HEIGHT }}>
      <td title={topic.name}>
        <TopicLink topic={topic} />
      </td>
      <td class="optional muted" title={topic.typeNames.join(", ")}>
        {topic.typeNames.join(", ")}
      </td>
      <td class="number optional">{writers}</td>
      <td class="number optional">{readers}</td>
      {rates && writers > 0 ? (
        <>
          <td class="number">{formatRate(rates.samples)}</td>
          <td class="number">{formatBandwidth(rates.bytes)}</td>
        </>
      ) : (
        <td class="number muted" colSpan={2} title={traffic?.failure}>
          {explainNoRate(writers, traffic)}
        </td>
      )}
      <td>
        {troubles.map((state) => (
          <Badge key={state} state={state} />
        ))}
        {omission ? (
          <span class="muted">{omission}</span>
        ) : (
          troubles.length === 0 &&
          writers > 0 &&
          (readers > 0 ? <Badge state="ok" /> : <span class="muted">no reader</span>)
        )}
      </td>
    </tr>
  );
}

/** What the rate leaves out. */
function omissionOf({ rates, otherTypeWriters }: Traffic): string | undefined {
  if (otherTypeWriters) return `${plural(otherTypeWriters, "writer")} of another type not counted`;
  return rates?.missed ? `monitor misses ${formatRate(rates.missed)}` : undefined;
}

export function explainNoRate(writers: number, traffic: Traffic | undefined): string {
  if (writers === 0) return "no writer";
  if (!traffic) return "not subscribed";
  return traffic.failure ? "cannot be read" : "measuring…";
}
