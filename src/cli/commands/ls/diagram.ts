import { escapeControls } from "../../../base/escape.js";
import type { DomainSnapshot, Endpoint } from "../../domain-snapshot.js";
import { labelOf } from "../../labels.js";
import { matchedIn, pairsOf } from "../../pairs.js";

/** Mermaid reads HTML, Markdown and its own syntax in a label, so all but the plainest characters become entities. */
function label(...lines: string[]): string {
  const plain = (line: string) =>
    escapeControls(line).replace(
      /[^\p{L}\p{N} _./-]|(?<![\p{L}\p{N}])_/gu,
      (character) => `#${character.codePointAt(0)};`,
    );
  return `"${lines.map(plain).join("<br>")}"`;
}

/**
 * A Mermaid flowchart with an arrow for each writer and reader, between its participant and its topic. The arrow of one
 * that has no match is dotted.
 */
export async function listAsMermaid(snapshot: DomainSnapshot): Promise<string[]> {
  const nodeOf = (details: { guid_prefix: string }) => `p${details.guid_prefix}`;
  const participants = Array.from(snapshot.participants.values(), ({ key }) => snapshot.detailsOf(key));
  const lines = new Set(
    participants.map((details) => {
      const rosNodes = snapshot.rosGraph.nodesOf(details.guid_prefix).map(({ name }) => name);
      return `${nodeOf(details)}[${label(labelOf(details), ...rosNodes)}]`;
    }),
  );
  for (const [index, [name, { typeNames, writers, readers, observers }]] of [...snapshot.byTopic()].entries()) {
    const matched = matchedIn(await pairsOf(snapshot, writers, readers));
    const owner = (endpoint: Endpoint) => nodeOf(snapshot.detailsOf(endpoint.participant_key));
    const arrow = (endpoint: Endpoint) => (matched.has(endpoint) ? "-->" : "-.->");
    lines.add(`t${index}([${label(name, ...typeNames)}])`);
    for (const writer of writers) lines.add(`${owner(writer)} ${arrow(writer)} t${index}`);
    for (const reader of readers) lines.add(`t${index} ${arrow(reader)} ${owner(reader)}`);
    for (const observer of observers) lines.add(`t${index} ---|observer| ${owner(observer)}`);
  }
  return ["flowchart LR", ...Array.from(lines, (line) => `  ${line}`)];
}
