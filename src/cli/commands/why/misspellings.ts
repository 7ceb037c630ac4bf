import type { DomainSnapshot, TopicMembers } from "../../domain-snapshot.js";
import { type Pair, pairsOf } from "../../pairs.js";
import { compareSpellings, spellingOf, type TopicSpelling } from "./topic-spelling.js";

interface NamedTopic extends TopicMembers {
  readonly name: string;
  readonly spelling: TopicSpelling;
}

/** The writers and readers whose topics are probably meant to be one. At least one of the two topics `isChosen`. */
export async function misspeltPairs(
  snapshot: DomainSnapshot,
  candidates: readonly (readonly [string, TopicMembers])[],
  isChosen: (topicName: string) => boolean,
): Promise<Pair[]> {
  const topics = candidates.map(([name, members]) => ({ ...members, name, spelling: spellingOf(name) }));
  const written = topics.filter(({ writers }) => writers.length > 0);
  const read = topics.filter(({ readers }) => readers.length > 0);
  const unwritten = read.filter(isOneSided);
  const pairs: Pair[][] = [];
  for (const source of written) {
    for (const sink of isOneSided(source) ? read : unwritten) {
      if (!(isChosen(source.name) || isChosen(sink.name)) || !isMisspelling(source, sink)) continue;
      pairs.push(await pairsOf(snapshot, source.writers, sink.readers));
    }
  }
  return pairs.flat().filter((pair) => !isWithinNode(snapshot, pair));
}

/** Whether the two names are probably meant to be one. */
function isMisspelling(a: NamedTopic, b: NamedTopic): boolean {
  const similarity = compareSpellings(a.spelling, b.spelling);
  if (similarity === undefined || similarity === "same") return similarity === "same";
  // Sensor1 and Sensor2 are meant to differ, unless one has only writers and the other only readers.
  if (similarity === "series" && !(isOneSided(a) && isOneSided(b))) return false;
  return [...a.typeNames].some((typeName) => b.typeNames.has(typeName));
}

/** Whether the topic has writers or readers, but not both. */
function isOneSided({ writers, readers }: TopicMembers): boolean {
  return (writers.length === 0) !== (readers.length === 0);
}

/** The input and the output of one ROS 2 node are meant to differ, as `/scan` and `/scan2` do. */
function isWithinNode({ rosGraph }: DomainSnapshot, { writer, reader }: Pair): boolean {
  return rosGraph.nodeOf(writer.discovered)?.endpoints.has(reader.discovered.data.guid) ?? false;
}
