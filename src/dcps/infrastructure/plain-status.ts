import type { QosPolicyId_t } from "../../qos/policies.js";
import type { Entity } from "./entity.js";
import { STATUS_OF_EVENT, type StatusEvent } from "./listeners.js";
import type { CountedStatus, MatchedStatus, OfferedIncompatibleQosStatus } from "./statuses.js";

/** One status of one entity, with its changed flag and the call to its listener (STAT-1, STAT-2). */
export class PlainStatus<S extends object> {
  constructor(
    protected readonly entity: Entity,
    private readonly event: StatusEvent,
    readonly value: S,
  ) {}

  /** Adds to each of `counts`, and to its `_change` field, and sets the `latest` fields. */
  update(counts: Partial<Record<keyof S, number>>, latest?: Partial<S>): void {
    const fields = this.value as Record<string, number>;
    for (const [name, change] of Object.entries<number | undefined>(counts)) {
      for (const field of [name, `${name}_change`]) fields[field] = (fields[field] ?? 0) + (change ?? 0);
    }
    Object.assign(this.value, latest);
    if (!this.entity.isEnabled) return;
    this.entity.markChanged(STATUS_OF_EVENT[this.event]);
    this.entity.context.reactor.soon(this.#notify);
  }

  /** Gives the status, and starts its changes again from nothing. */
  take(): S {
    this.entity.checkExists();
    const fields = this.value as Record<string, unknown>;
    const copy = { ...fields };
    for (const [name, value] of Object.entries(fields)) {
      if (name.endsWith("_change")) fields[name] = 0;
      else if (typeof value === "object") copy[name] = structuredClone(value);
    }
    this.entity.changes &= ~STATUS_OF_EVENT[this.event];
    return copy as S;
  }

  readonly #notify = () => {
    const { entity, event } = this;
    if (entity.isDeleted) return;
    const hearer = entity.hearerOf(event);
    if (hearer?.hasCallback(event)) hearer.call(event, [entity, this.take()]);
    else if (!hearer && !entity.isWaitedOn && "explanation" in this.value) {
      entity.context.warn(
        `${entity.label} cannot match: ${this.value.explanation} (Listen for ${event} to handle this.)`,
      );
    }
    entity.signal();
  };
}

export class IncompatibleQos extends PlainStatus<OfferedIncompatibleQosStatus> {
  constructor(entity: Entity, event: StatusEvent) {
    super(entity, event, { ...noCount(), last_policy_id: 0, policies: [], explanation: "" });
  }

  /** MATCH-12. */
  add(failed: readonly QosPolicyId_t[], explanation: string): void {
    const { policies } = this.value;
    for (const policy_id of failed) {
      const known = policies.find((entry) => entry.policy_id === policy_id);
      if (known) known.count++;
      else policies.push({ policy_id, count: 1 });
    }
    this.update({ total_count: 1 }, { last_policy_id: failed[0], explanation });
  }
}

export function noCount(): CountedStatus {
  return { total_count: 0, total_count_change: 0 };
}

export function noMatches(): MatchedStatus {
  return { ...noCount(), current_count: 0, current_count_change: 0 };
}
