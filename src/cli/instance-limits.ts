import type { InstanceKey } from "../cdr/payload-codec.js";
import type { DataReader } from "../index.js";

/**
 * How many instances the reader of a tool remembers. It would otherwise keep each one until its writers unregister it.
 * The reader reports no change of state for an instance that it has forgotten, until that has a sample again.
 */
export interface InstanceLimits {
  readonly shared: number;
  /** Under EXCLUSIVE ownership, a forgotten instance has no owner, so a weaker writer's next sample of it is accepted. */
  readonly exclusive: number;
  /** Whether an instance must be remembered. This may hold for at most half as many as either limit. */
  readonly isNeeded?: (id: InstanceKey) => boolean;
}

/**
 * If the reader has more than `limit` instances, it forgets the oldest until half as many are left. It must hold no
 * sample. Returns whether it forgot any.
 */
export function forgetInstances({ impl }: DataReader, limit: number, isNeeded: InstanceLimits["isNeeded"]): boolean {
  if (!impl || impl.history.instances.size <= limit) return false;
  const { instances, hidden } = impl.history;
  for (const instance of instances.all) {
    if (instances.size <= limit / 2) break;
    if (isNeeded?.(instance.id)) continue;
    instances.remove(instance);
    hidden.drop(instance);
  }
  return true;
}
