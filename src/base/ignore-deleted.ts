import { DdsError, RETCODE_ALREADY_DELETED } from "./errors.js";

/**
 * Rethrows any error but ALREADY_DELETED. A participant may be closed at any moment, which deletes a layer's entities.
 */
export function ignoreDeleted(error: unknown): void {
  if (!(error instanceof DdsError && error.code === RETCODE_ALREADY_DELETED)) throw error;
}
