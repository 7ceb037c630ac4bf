// What stands beside the graph: the whole domain, or the participant that is chosen.
import { Badge, Card, Events, Mismatches, TopicLink } from "../parts.js";
import type { DomainView, EndpointView, LogEntry, ParticipantView } from "../protocol.js";
import { participantLink } from "../route.js";
import { troublesOf } from "../topics.js";

const RECENT_EVENTS = 6;

export function Overview({ domain, log }: { domain: DomainView; log: LogEntry[] }) {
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

export function ParticipantCard({ participant, domain }: { participant: ParticipantView; domain: DomainView }) {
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
