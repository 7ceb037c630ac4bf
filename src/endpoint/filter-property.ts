// A reader of a ContentFilteredTopic announces its filter, so that `dcps` writers need not send what it would reject.
import type { Filter } from "../filter/index.js";
import type { Properties } from "../rtps/messages/parameter-list.js";

export const FILTER_PROPERTY = "dcps.filter";
/** A longer filter is not announced, and only its reader applies it. */
const MAX_LENGTH = 8192;

export interface AnnouncedFilter {
  readonly version: number;
  readonly expression: string;
  readonly parameters: readonly string[];
}

export function withFilter(properties: Properties, { version, expression, parameters }: Filter): Properties {
  const text = JSON.stringify([version, expression, ...parameters]);
  const all = new Map(properties);
  if (text.length <= MAX_LENGTH) all.set(FILTER_PROPERTY, text);
  else all.delete(FILTER_PROPERTY);
  return all;
}

/** Undefined if the text is not such a property. */
export function decodeFilter(text: string): AnnouncedFilter | undefined {
  try {
    const [version, expression, ...parameters] = text.length <= MAX_LENGTH ? JSON.parse(text) : [];
    return Number.isInteger(version) && typeof expression === "string"
      ? { version, expression, parameters }
      : undefined;
  } catch {
    return undefined;
  }
}
