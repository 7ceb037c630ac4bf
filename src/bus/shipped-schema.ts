import type { Schema } from "../config/schema.js";
import { profileFormat } from "../qos/profile-format.js";
import { BUS_FORMAT } from "./config.js";

/** The content of `schema/dcps.schema.json`: the schemas that files are checked against, with each part named once. */
export function shippedSchema(): object {
  const definitions: Record<string, object> = {};
  const names = new Map<string, string>();

  const define = (wanted: string, definition: object): object => {
    const text = JSON.stringify(definition);
    let name = names.get(text) ?? wanted;
    while (!names.has(text) && name in definitions) name += "_";
    names.set(text, name);
    definitions[name] = definition;
    return { $ref: `#/definitions/${name}` };
  };

  const convert = (name: string, schema: Schema): object => {
    if (schema.items?.properties) {
      // The reader takes one object for a list of one.
      const item = convert(name, schema.items);
      return { anyOf: [item, { type: "array", items: item, minItems: schema.minItems ?? 0 }] };
    }
    if (!schema.properties) return schema;
    const fields = Object.entries(schema.properties).map(([field, part]) => [field, convert(field, part)]);
    return define("sec" in schema.properties ? "duration" : name, {
      ...schema,
      properties: Object.fromEntries(fields),
    });
  };

  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "dcps: a bus node's configuration, or QoS profiles",
    anyOf: [convert("bus_file", BUS_FORMAT.schema), convert("profile_file", profileFormat().schema)],
    definitions,
  };
}
