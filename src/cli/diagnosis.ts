import { editDistance } from "../cdr/describe.js";
import { matchedIn, type Pair, pairsOf } from "./pairs.js";
import type { Roster, TopicMembers } from "./roster.js";

export interface Diagnosis {
  /** How many pairs of a writer and a reader match. */
  matched: number;
  readonly mismatched: Pair[];
  /** What may explain silence, but need not be a mistake. */
  readonly notes: string[];
}

type NamedTopic = readonly [name: string, members: TopicMembers];

/** Longer names are compared only for case and punctuation, since edits cost the square of the length. */
const MAX_EDITED_LENGTH = 256;
const SHORTEST_WITH_ONE_EDIT = 3;
const SHORTEST_WITH_TWO_EDITS = 8;

/** Without case, punctuation, and the prefix that ROS 2 adds. */
function essenceOf(name: string): string {
  return name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/^rt\/|[^\p{L}\p{N}]/gu, "");
}

function isMisspelling([a, ofA]: NamedTopic, [b, ofB]: NamedTopic): boolean {
  if (![...ofA.typeNames].some((typeName) => ofB.typeNames.has(typeName))) return essenceOf(a) === essenceOf(b);
  const [first, second] = [essenceOf(a), essenceOf(b)];
  if (first === second) return true;
  // Sensor1 and Sensor2 are two of a series, unless neither has a partner.
  const isSeries = first.replace(/\d+/g, "0") === second.replace(/\d+/g, "0");
  if (isSeries && !(isOneSided(ofA) && isOneSided(ofB))) return false;
  const length = Math.max(first.length, second.length);
  const allowed = Number(length >= SHORTEST_WITH_ONE_EDIT) + Number(length >= SHORTEST_WITH_TWO_EDITS);
  const mayBeNear = length <= MAX_EDITED_LENGTH && Math.abs(first.length - second.length) <= allowed;
  return mayBeNear && editDistance(first, second) <= allowed;
}

function isOneSided({ writers, readers }: TopicMembers): boolean {
  return (writers.length === 0) !== (readers.length === 0);
}

/** What keeps writers and readers apart, on one topic or on all. */
export async function diagnose(roster: Roster, only: string | undefined): Promise<Diagnosis> {
  const topics = [...roster.byTopic()];
  const isChosen = ([name]: NamedTopic) => only === undefined || name === only;
  const diagnosis: Diagnosis = { matched: 0, mismatched: [], notes: [] };
  for (const topic of topics.filter(isChosen)) await examine(roster, topic, diagnosis);
  const written = topics.filter(([, { writers }]) => writers.length > 0);
  const read = topics.filter(([, { readers }]) => readers.length > 0);
  const unwritten = read.filter(([, members]) => isOneSided(members));
  for (const source of written) {
    for (const sink of isOneSided(source[1]) ? read : unwritten) {
      if (!(isChosen(source) || isChosen(sink)) || !isMisspelling(source, sink)) continue;
      for (const pair of await pairsOf(roster, source[1].writers, sink[1].readers)) diagnosis.mismatched.push(pair);
    }
  }
  return diagnosis;
}

async function examine(roster: Roster, [name, { writers, readers }]: NamedTopic, diagnosis: Diagnosis): Promise<void> {
  const pairs = await pairsOf(roster, writers, readers);
  const matched = matchedIn(pairs);
  const quoted = JSON.stringify(name);
  let isDivided = false;
  for (const pair of pairs) {
    const isApart = pair.mismatches.some(({ cause }) => cause === "partition");
    if (pair.mismatches.length === 0) diagnosis.matched++;
    // Where both have partners of their own, partitions do what they are for.
    else if (isApart && matched.has(pair.writer) && matched.has(pair.reader)) isDivided = true;
    else diagnosis.mismatched.push(pair);
  }
  if (isDivided) diagnosis.notes.push(`${quoted} is divided by partitions, each with writers and readers of its own.`);
  if (pairs.length > 0) return;
  const lacking = [writers.length === 0 && "no writer", readers.length === 0 && "no reader"].filter(Boolean);
  if (lacking.length > 0) diagnosis.notes.push(`${quoted} has ${lacking.join(" and ")}.`);
}
