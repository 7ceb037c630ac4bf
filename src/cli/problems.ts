// What keeps participants apart, as `ls` and `why` show it.

import { problemsOf } from "../discovery/problems/problem-property.js";
import type { DomainParticipant } from "../index.js";
import { labelOf } from "./labels.js";
import { infoOf, type ParticipantInfo } from "./participant-info.js";

export interface Problem {
  /** The participant that has announced the problem, or null for one of the command's own. */
  readonly participant: ParticipantInfo | null;
  readonly explanation: string;
}

export function problemsSeenBy({ context: { discovery } }: DomainParticipant): Problem[] {
  const own = discovery.problems.all.map((explanation) => ({ participant: null, explanation }));
  const announced = discovery.peers.all.flatMap((peer) =>
    problemsOf(peer).map((explanation) => ({ participant: infoOf(peer), explanation })),
  );
  return [...own, ...announced];
}

/** One line for each problem. */
export function describeProblems(tool: DomainParticipant): string[] {
  return problemsSeenBy(tool).map(
    ({ participant, explanation }) =>
      `Problem in ${participant ? labelOf(participant) : "this command"}: ${explanation}`,
  );
}
