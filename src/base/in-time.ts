import { DdsError, RETCODE_TIMEOUT } from "./errors.js";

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
