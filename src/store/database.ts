import { execFile } from "node:child_process";
import { open as openFile } from "node:fs/promises";
import { createRequire } from "node:module";
import type { RootDatabase } from "lmdb";

export type Database = RootDatabase<Buffer, Buffer>;

/** Without `overlappingSync`, a commit returns only once it is on disk. */
const OPTIONS = { encoding: "binary", keyEncoding: "binary", noSubdir: true, overlappingSync: false } as const;
const MAGIC = 0xbeefc0de;
const MAGIC_AT = 24;
const PROBE_TIMEOUT_MS = 600_000;

/**
 * Reads every page that holds data, where keys out of order show a loop, and then the list of free pages, by a change
 * that it abandons. A refusal by the system is no sign of damage: the caller will meet it too.
 */
const PROBE = `
const [library, path, options] = process.argv.slice(1);
const { open, ABORT } = require(library);
let database, earlier;
try {
  database = open({ ...JSON.parse(options), path });
} catch ({ code }) {
  const { errno } = require("node:os").constants;
  process.exit(["EACCES", "EPERM", "EROFS", "EAGAIN", "ENOSPC"].some((name) => errno[name] === code) ? 0 : 1);
}
for (const { key } of database.getRange({ start: Buffer.alloc(1) })) {
  if (earlier && Buffer.compare(earlier, key) >= 0) process.exit(1);
  earlier = Buffer.from(key);
}
database.transactionSync(() => {
  database.putSync(Buffer.alloc(1), Buffer.alloc(256 * 1024));
  return ABORT;
});`;

export async function openDatabase(path: string): Promise<Database> {
  const { open } = await import("lmdb");
  return open({ ...OPTIONS, path });
}

/** The ids of the other processes that have the database open. The system releases a dead one's locks. */
export function otherUsersOf(database: Database): number[] {
  database.readerCheck();
  const ids = [...database.readerList().matchAll(/^\s*(\d+) /gm)].map(([, id]) => Number(id));
  return ids.filter((id) => id !== process.pid);
}

/** LMDB trusts its file, and a damaged one can crash the process that reads it. So another process reads it first. */
export async function isReadable(path: string): Promise<boolean> {
  const file = await openFile(path);
  const { buffer } = await file.read(Buffer.alloc(MAGIC_AT + 4)).finally(() => file.close());
  if (buffer.readUInt32LE(MAGIC_AT) !== MAGIC) return false;
  // A library that does not load must not pass for a damaged file.
  await import("lmdb");
  const args = [
    "--input-type=commonjs",
    "-e",
    PROBE,
    createRequire(import.meta.url).resolve("lmdb"),
    path,
    JSON.stringify(OPTIONS),
  ];
  return new Promise((resolve, reject) => {
    execFile(process.execPath, args, { timeout: PROBE_TIMEOUT_MS }, (error) => {
      if (error?.syscall) reject(error);
      else resolve(!error);
    });
  });
}
