import type { EndpointData } from "./endpoint-data.js";

export function typeNameMismatch(ours: EndpointData, theirs: EndpointData): string | undefined {
  if (ours.typeName === theirs.typeName) return undefined;
  return (
    `Topic ${JSON.stringify(ours.topicName)} has type ${JSON.stringify(ours.typeName)} on one side and ` +
    `${JSON.stringify(theirs.typeName)} on the other. Use one type for it, or give the topics different names.`
  );
}

/** Why the reader cannot take the writer's type (MATCH-11), or undefined if it can. */
export function typeMismatch(writer: EndpointData<"writer">, reader: EndpointData<"reader">): string | undefined {
  const byName = typeNameMismatch(reader, writer);
  if (byName || !reader.qos.type_consistency.force_type_validation) return byName;
  return (
    `A reader of ${JSON.stringify(reader.topicName)} sets type_consistency.force_type_validation, ` +
    "and the writer announces no type information. Turn it off to match by type name."
  );
}
