import { isUtf8 } from "node:buffer";
import { formatDuration } from "../../base/time.js";
import { PUBLICATION_POLICIES, SUBSCRIPTION_POLICIES } from "../../dcps/topic/builtin-data.js";
import type { Endpoint } from "../../discovery/endpoint.js";
import type { Duration_t } from "../../index.js";
import { shortKindName } from "../../qos/short-kind-name.js";

const MAX_BYTES_SHOWN = 100;

/** The endpoint's type name and each policy that the built-in topics have for it, as short texts. */
export function describeQos({ role, data }: Endpoint): Record<string, string> {
  const names: readonly string[] = role === "writer" ? PUBLICATION_POLICIES : SUBSCRIPTION_POLICIES;
  const policies = Object.entries(data.qos).filter(([name]) => names.includes(name));
  return {
    type: data.typeName,
    ...Object.fromEntries(policies.map(([name, policy]) => [name, describePolicy(policy)])),
  };
}

/** A kind, or an only field, needs no label. A flag is named if it is set. */
function describePolicy(policy: object): string {
  const fields = Object.entries(policy).filter(([, value]) => value !== false);
  return fields
    .map(([name, value]) => {
      if (value === true) return name;
      if (name === "name") return value.map((partition: string) => JSON.stringify(partition)).join(" ");
      return name === "kind" || fields.length === 1 ? describeValue(value) : `${name} ${describeValue(value)}`;
    })
    .join(", ");
}

function describeValue(value: unknown): string {
  if (value instanceof Uint8Array) {
    const shown = Buffer.from(value.subarray(0, MAX_BYTES_SHOWN));
    return shown.toString(isUtf8(value) ? "utf8" : "hex") + (value.length > MAX_BYTES_SHOWN ? "…" : "");
  }
  if (Array.isArray(value)) return value.map(describeValue).join(" ");
  return typeof value === "object" ? formatDuration(value as Duration_t) : shortKindName(String(value));
}
