// The address's fragment says what is shown, so that every view has a link and the back button works.
import { useEffect, useState } from "preact/hooks";
import type { TopicId } from "./protocol.js";

export interface Route {
  readonly view: "graph" | "topics" | "topic" | "log";
  /** The topic, or the participant that is selected in the graph. */
  readonly id?: string;
  readonly parameters: URLSearchParams;
}

export const topicLink = (id: TopicId) => `#/topic/${id}`;
export const participantLink = (id: string) => `#/graph/${id}`;

/** A name that was typed into the address may have a `%` that starts no escape. */
export function nameOf(id: TopicId): string {
  try {
    return decodeURIComponent(id);
  } catch {
    return id;
  }
}

function currentRoute(): Route {
  const [, view, id, parameters] = /^#\/(topics|topic|log|graph)(?:\/([^?]+))?(?:\?(.*))?$/.exec(location.hash) ?? [];
  return {
    view: view === "topic" && !id ? "topics" : ((view as Route["view"] | undefined) ?? "graph"),
    id: id && encodeURIComponent(nameOf(id)),
    parameters: new URLSearchParams(parameters),
  };
}

/** Changes the address without adding to the history. An empty value removes the parameter. */
export function setParameter(name: string, value: string): void {
  const { parameters } = currentRoute();
  if (value) parameters.set(name, value);
  else parameters.delete(name);
  const path = location.hash.split("?")[0] || "#/graph";
  history.replaceState(null, "", parameters.size > 0 ? `${path}?${parameters}` : path);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = () => setRoute(currentRoute());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}
