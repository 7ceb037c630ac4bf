import { constants } from "node:os";
import { DdsError, RETCODE_ERROR, RETCODE_OUT_OF_RESOURCES, RETCODE_PRECONDITION_NOT_MET } from "../base/errors.js";

/** Node gives names, and LMDB numbers. */
const FULL_DISK_CODES: readonly unknown[] = ["ENOSPC", "EDQUOT", constants.errno.ENOSPC, constants.errno.EDQUOT];

export function inUse(path: string, user: string, pid: number): DdsError {
  const cause = `The store ${path} is in use by another ${user}, in process ${pid}`;
  return new DdsError(RETCODE_PRECONDITION_NOT_MET, `${cause}. Stop that one, or give this one its own directory.`);
}

export function damaged(path: string, symptom: string): DdsError {
  const remedy = "It was left as it is. Restore it from a backup, or move it away to start with no data.";
  return new DdsError(RETCODE_ERROR, `The store ${path} is damaged: ${symptom}. ${remedy}`);
}

export function newer(path: string, found: number, known: number): DdsError {
  const cause = `The store ${path} has format version ${found}, from a newer dcps; this one reads version ${known}`;
  return new DdsError(RETCODE_PRECONDITION_NOT_MET, `${cause}. It was left as it is. Upgrade dcps.`);
}

export function diskFull(path: string, cause?: unknown): DdsError {
  const message = `The disk is full: there is no space for ${path} to grow. What it holds is safe. Free some space.`;
  return new DdsError(RETCODE_OUT_OF_RESOURCES, message, { cause });
}

export function failure(path: string, cause: unknown): DdsError {
  if (cause instanceof DdsError) return cause;
  const { code, message } = cause as NodeJS.ErrnoException;
  if (FULL_DISK_CODES.includes(code)) return diskFull(path, cause);
  return new DdsError(RETCODE_ERROR, `Cannot store data in ${path}: ${message}`, { cause });
}
