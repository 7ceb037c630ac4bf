import { inTime } from "../base/in-time.js";
import { type Duration_t, type Entity, WaitSet } from "../index.js";

/** Lets time pass on the entity's clock, which may be simulated. */
export async function pause(entity: Entity, duration: Duration_t): Promise<void> {
  const waitSet = new WaitSet();
  const never = entity.get_statuscondition();
  never.set_enabled_statuses(0);
  waitSet.attach_condition(never);
  await inTime(waitSet.wait(duration));
  waitSet.detach_condition(never);
}
