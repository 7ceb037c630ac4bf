import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { escapeControls } from "../src/base/escape.js";
import { formatTime, plural } from "./format.js";
import { GraphView } from "./graph/graph-view.js";
import { LogView } from "./log-view.js";
import { EmptyDomain } from "./parts.js";
import type { Answer, DomainView, Query } from "./protocol.js";
import { nameOf, type Route, useRoute } from "./route.js";
import { ThemeChoice } from "./theme.js";
import { TopicPage } from "./topic/topic-page.js";
import { TopicTable } from "./topic-table.js";
import { useMonitor } from "./use-monitor.js";

const TABS = { graph: "Graph", topics: "Topics", log: "Log" };

function interestOf({ view, id, parameters }: Route, rowsOnScreen: string): Query {
  if (view === "topics") return { measure: rowsOnScreen };
  if (view !== "topic") return {};
  return {
    topic: id,
    member: parameters.get("member") ?? undefined,
    instance: parameters.get("instance") ?? undefined,
  };
}

function focusSearchOnSlash(event: KeyboardEvent): void {
  const search = document.querySelector<HTMLElement>("input[type=search]");
  if (event.key !== "/" || !search || (event.target as Element).matches("input:not([type=checkbox])")) return;
  event.preventDefault();
  search.focus();
}

export function App() {
  const route = useRoute();
  const [rowsOnScreen, setRowsOnScreen] = useState("");
  const { answer, isConnected } = useMonitor(interestOf(route, rowsOnScreen));
  const domain = answer?.domain;
  const main = useRef<HTMLElement>(null);
  const title = route.view === "topic" ? escapeControls(nameOf(route.id ?? "")) : TABS[route.view];

  useEffect(() => addEventListener("keydown", focusSearchOnSlash), []);
  useEffect(() => {
    document.title = `${isConnected ? "" : "(disconnected) "}${title} · dcps monitor`;
  }, [title, isConnected]);
  // The link that led here may be gone, which would leave the keyboard at the top of the page.
  useLayoutEffect(() => {
    main.current?.scrollTo(0, 0);
    if (domain && document.activeElement === document.body) main.current?.focus();
  }, [title, route.id]);

  return (
    <>
      <header class="bar">
        <span class="brand">
          <img src="icon.svg" alt="" width={22} height={22} /> dcps monitor
        </span>
        <nav aria-label="Views">
          {Object.entries(TABS).map(([view, label]) => (
            <a key={view} href={`#/${view}`} aria-current={view.startsWith(route.view) ? "page" : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <span class="scope">{domain && summaryOf(domain)}</span>
        <span class="connection" data-connected={isConnected}>
          {isConnected ? `Live · subscribed to ${plural(answer?.traffic.length ?? 0, "topic")}` : "Disconnected"}
        </span>
        <ThemeChoice />
      </header>
      {!isConnected && (
        <p class="banner" role="alert">
          The monitor does not answer. {answer && `What you see is from ${formatTime(answer.time)}. `}
          This page reconnects by itself once dcps monitor runs.
        </p>
      )}
      <main ref={main} tabIndex={-1} class={isConnected ? undefined : "stale"}>
        {answer && domain && <View route={route} answer={answer} domain={domain} onRowsOnScreen={setRowsOnScreen} />}
      </main>
    </>
  );
}

function summaryOf({ participants, topics, scope }: DomainView): string {
  const present = participants.filter(({ isLost }) => !isLost);
  return `${plural(present.length, "participant")} and ${plural(topics.length, "topic")} on ${scope}`;
}

function View(props: { route: Route; answer: Answer; domain: DomainView; onRowsOnScreen(ids: string): void }) {
  const { route, answer, domain, onRowsOnScreen } = props;
  if (route.view === "log") return <LogView log={answer.log} parameters={route.parameters} />;
  if (route.view === "topic") return <TopicPage key={route.id} route={route} answer={answer} domain={domain} />;
  if (domain.participants.length === 0) return <EmptyDomain domain={domain} />;
  if (route.view === "graph") return <GraphView route={route} domain={domain} log={answer.log} />;
  return (
    <TopicTable
      parameters={route.parameters}
      domain={domain}
      traffic={answer.traffic}
      onRowsOnScreen={onRowsOnScreen}
    />
  );
}
