import { useState } from "preact/hooks";
import { Badge, Card } from "../parts.js";
import type { TopicDetails } from "../protocol.js";
import { participantLink } from "../route.js";

/** These are always shown. Another policy is shown if the endpoints differ in it, or on request. */
const MAIN_POLICIES = ["reliability", "durability", "deadline", "liveliness", "ownership", "partition"];

export function QosTable({ endpoints, endpointCount }: TopicDetails) {
  const [showsAll, setShowsAll] = useState(false);
  const isOfInterest = (policy: string) =>
    MAIN_POLICIES.includes(policy) ||
    endpoints.some(({ causes }) => causes.includes(policy)) ||
    new Set(endpoints.flatMap(({ qos }) => qos[policy] ?? [])).size > 1;
  const policies = [...new Set([...MAIN_POLICIES, ...endpoints.flatMap(({ qos }) => Object.keys(qos))])];
  const tools = (
    <label class="switch">
      <input type="checkbox" checked={showsAll} onChange={() => setShowsAll(!showsAll)} />
      Show all policies
    </label>
  );
  return (
    <Card title="Writers, readers and their QoS" tools={tools} wide>
      <div class="sideways">
        <table class="qos">
          <thead>
            <tr>
              <th>Policy</th>
              {endpoints.map(({ role, participant, label, state }, index) => (
                <th key={index} scope="col">
                  {role} {state !== "ok" && <Badge state={state} />}
                  <br />
                  <a class="name" href={participantLink(participant)}>
                    {label}
                  </a>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {policies
              .filter((policy) => showsAll || isOfInterest(policy))
              .map((policy) => (
                <tr key={policy}>
                  <th scope="row">{policy}</th>
                  {endpoints.map(({ qos, causes }, index) => {
                    const text = qos[policy] === "" ? "(none)" : qos[policy];
                    return <td key={index}>{causes.includes(policy) ? <mark>{text}</mark> : text}</td>;
                  })}
                </tr>
              ))}
          </tbody>
        </table>
      </div>
      {endpointCount > endpoints.length && (
        <p class="note">And {endpointCount - endpoints.length} more, which dcps ls lists.</p>
      )}
    </Card>
  );
}
