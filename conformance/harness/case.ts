import type { WorldOptions } from "../worlds/world.js";
import type { Stage } from "./stage.js";

/** `choice` marks a case that also holds `dcps` to its own reading, where the standard leaves room. */
export type Basis = "standard" | "choice";

export interface Check {
  /** Ids from spec/dcps-rules.md. */
  readonly rules: readonly string[];
  readonly basis: Basis;
  readonly title: string;
  readonly run: (stage: Stage) => Promise<void> | void;
  readonly world: WorldOptions;
}

export interface Case extends Check {
  /** The policy, or the part of the API, under which the case is counted. */
  readonly subject: string;
}

function checksOn(basis: Basis) {
  return (rules: string | string[], title: string, run: Check["run"], world: WorldOptions = {}): Check => ({
    rules: [rules].flat(),
    basis,
    title,
    run,
    world,
  });
}

export const standard = checksOn("standard");
export const choice = checksOn("choice");

export function about(subject: string, checks: readonly Check[]): Case[] {
  return checks.map((check) => ({ ...check, subject }));
}
