// The small pieces that several views share.
import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import { formatTime, plural } from "./format.js";
import type { DomainView, LogEntry, TopicView } from "./protocol.js";
import { setParameter, topicLink } from "./route.js";

export function Badge({ state }: { state: string }) {
  return (
    <span class="badge" data-state={state}>
      {state}
    </span>
  );
}

export function Card(props: { title: string; tools?: ComponentChildren; wide?: boolean; children: ComponentChildren }) {
  const id = useId();
  return (
    <section class={props.wide ? "card wide" : "card"} aria-labelledby={id}>
      <header>
        <h2 id={id}>{props.title}</h2>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

export function TopicLink({ topic }: { topic: Pick<TopicView, "id" | "name"> }) {
  return (
    <a class="name" href={topicLink(topic.id)}>
      {topic.name}
    </a>
  );
}

interface ControlProps {
  readonly label: string;
  readonly parameters: URLSearchParams;
}

export function Search({ label, parameters }: ControlProps) {
  return (
    <input
      type="search"
      aria-label={label}
      aria-keyshortcuts="/"
      placeholder={`${label}  ( / )`}
      value={parameters.get("search") ?? ""}
      onInput={({ currentTarget }) => setParameter("search", currentTarget.value)}
    />
  );
}

/** A checkbox whose state is the presence of the parameter `name` in the address. */
export function Switch({ label, parameters, name }: ControlProps & { name: string }) {
  return (
    <label class="switch">
      <input
        type="checkbox"
        checked={parameters.has(name)}
        onChange={({ currentTarget }) => setParameter(name, currentTarget.checked ? "1" : "")}
      />
      {label}
    </label>
  );
}

export function InternalSwitch({ domain, parameters }: { domain: DomainView; parameters: URLSearchParams }) {
  const count = domain.topics.filter(({ isInternal }) => isInternal).length;
  const label = `Show ${plural(count, "internal topic")} of ROS 2`;
  return count > 0 ? <Switch label={label} name="internal" parameters={parameters} /> : null;
}

export function Mismatches({ mismatches, mismatchCount }: Pick<DomainView, "mismatches" | "mismatchCount">) {
  return (
    <ul class="mismatches">
      {mismatches.map(({ topic, writer, reader, causes }, index) => (
        <li key={index}>
          <p>
            <TopicLink topic={topic} />: the writer in <bdi>{writer}</bdi> does not reach the reader in{" "}
            <bdi>{reader}</bdi>
          </p>
          {causes.map(({ cause, explanation }) => (
            <p key={cause} class="cause">
              <strong>{cause}:</strong> {explanation}
            </p>
          ))}
        </li>
      ))}
      {mismatchCount > mismatches.length && (
        <li>And {mismatchCount - mismatches.length} more, which dcps why lists.</li>
      )}
    </ul>
  );
}

/** The last `count` entries, newest first. */
export function Events({ entries, count }: { entries: readonly LogEntry[]; count: number }) {
  if (entries.length === 0) return <p class="note">No events.</p>;
  return (
    <ol class="events">
      {entries
        .slice(-count)
        .reverse()
        .map(({ id, time, kind, text, topic }) => (
          <li key={id}>
            <time>{formatTime(time)}</time>
            <Badge state={kind} />
            <span>
              {topic && (
                <>
                  <TopicLink topic={topic} />:{" "}
                </>
              )}
              {text}
            </span>
          </li>
        ))}
    </ol>
  );
}

export function EmptyDomain({ domain: { advice, problems } }: { domain: DomainView }) {
  const [finding, ...steps] = advice;
  return (
    <section class="empty">
      <h1>Waiting for participants</h1>
      <p>{finding} They appear here as soon as they join.</p>
      <ul>
        {[...problems, ...steps].map((step) => (
          <li key={step}>{step}</li>
        ))}
      </ul>
      <p>
        To see the monitor at work, run <code>dcps perf pub --rate 10</code> and <code>dcps perf sub</code> on this
        domain.
      </p>
    </section>
  );
}
