import { DdsError, type Duration_t, type Entity, RETCODE_TIMEOUT, WaitSet } from "../index.js";

/** Whether a wait ended before its timeout. */
export async function inTime(wait: Promise<unknown>): Promise<boolean> {
  try {
    await wait;
    return true;
  } catch (error) {
    if (error instanceof DdsError && error.code === RETCODE_TIMEOUT) return false;
    throw error;
  }
}

/** Lets time pass on the entity's clock, which may be simulated. */
export async function pause(entity: Entity, duration: Duration_t): Promise<void> {
  const waitSet = new WaitSet();
  const never = entity.get_statuscondition();
  never.set_enabled_statuses(0);
  waitSet.attach_condition(never);
  await inTime(waitSet.wait(duration));
  waitSet.detach_condition(never);
}
