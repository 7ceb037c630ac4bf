import { existsSync } from "node:fs";
import { link, mkdir, open as openFile, realpath, rm, statfs } from "node:fs/promises";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import { DdsError, RETCODE_ERROR, RETCODE_OUT_OF_RESOURCES, RETCODE_PRECONDITION_NOT_MET } from "../../base/errors.js";
import type { EndpointData } from "../../discovery/endpoint-data.js";
import type { StoredChange } from "../kept-change.js";
import { type Database, isReadable, openDatabase, otherUsersOf } from "./database.js";
import * as records from "./records.js";

const FILE_NAME = "durability.mdb";
/** LMDB maps its lock file into memory, where a full disk is a crash and not an error. */
const BYTES_TO_OPEN = 64 * 1024;
const FULL_DISK_CODES: readonly unknown[] = ["ENOSPC", "EDQUOT", constants.errno.ENOSPC, constants.errno.EDQUOT];

/** LMDB's locks tell processes apart, but not two users in one. */
const openPaths = new Set<string>();

export interface StoredShelf {
  readonly key: number;
  readonly announcement: EndpointData<"writer">;
  readonly changes: StoredChange[];
}

/** The PERSISTENT data on disk: numbered records, each with a checksum, changed a transaction at a time. */
export class Store {
  #lastKey: number;
  #digest: number;

  static async open(directory: string): Promise<Store> {
    try {
      await mkdir(directory, { recursive: true });
      const path = join(await realpath(directory), FILE_NAME);
      if (openPaths.has(path)) throw inUse(path, process.pid);
      openPaths.add(path);
      return await Store.#openFile(path).catch((error) => {
        openPaths.delete(path);
        throw error;
      });
    } catch (error) {
      throw error instanceof DdsError ? error : failure(directory, error);
    }
  }

  static async #openFile(path: string): Promise<Store> {
    if (!existsSync(path)) await create(path);
    else if (!(await isReadable(path))) throw damaged(path, "it cannot be read as a database");
    const database = await openDatabase(path);
    try {
      // Reading makes this process one of the database's users, so two that start together cannot miss each other.
      const summary = database.get(records.encodeKey(records.SUMMARY_KEY));
      const [user] = otherUsersOf(database);
      if (user !== undefined) throw inUse(path, user);
      if (!summary || !records.isIntact(records.SUMMARY_KEY, summary)) throw damaged(path, "it has no valid summary");
      if (records.formatOf(summary) !== records.FORMAT) throw newer(path, records.formatOf(summary));
      return new Store(path, database, records.decodeSummary(summary));
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  private constructor(
    private readonly path: string,
    private readonly database: Database,
    { lastKey, digest }: records.Summary,
  ) {
    this.#lastKey = lastKey;
    this.#digest = digest;
  }

  /** Checks every record, and lists each shelf with its changes, oldest first. */
  load(): StoredShelf[] {
    const shelves = new Map<number, StoredShelf>();
    let digest = 0;
    for (const entry of this.database.getRange({ start: records.encodeKey(records.SUMMARY_KEY + 1) })) {
      const key = entry.key.length === 8 ? records.decodeKey(entry.key) : 0;
      const record = entry.value;
      if (!records.isIntact(key, record)) throw damaged(this.path, `record ${key} fails its checksum`);
      digest ^= records.sealOf(record);
      if (records.kindOf(record) === records.Kind.SHELF) {
        shelves.set(key, { key, announcement: records.decodeShelf(record), changes: [] });
      } else {
        const { shelfKey, ...change } = records.decodeChange(record);
        shelves.get(shelfKey)?.changes.push({ key, ...change });
      }
    }
    if (digest !== this.#digest) throw damaged(this.path, "records are missing");
    return [...shelves.values()];
  }

  newKey(): number {
    return ++this.#lastKey;
  }

  get(key: number): Buffer {
    const record = this.database.get(records.encodeKey(key));
    if (!record) throw damaged(this.path, `record ${key} is missing`);
    return record;
  }

  /** Stores each record, or removes it where it is undefined. All of that is on disk on return, or none on a throw. */
  write(changes: ReadonlyMap<number, Buffer | undefined>): void {
    const { database } = this;
    let digest = this.#digest;
    try {
      database.transactionSync(() => {
        for (const [key, record] of changes) {
          const keyBytes = records.encodeKey(key);
          const earlier = database.getBinaryFast(keyBytes);
          if (earlier) digest ^= records.sealOf(earlier);
          if (record) {
            database.putSync(keyBytes, records.seal(key, record));
            digest ^= records.sealOf(record);
          } else if (earlier) {
            database.removeSync(keyBytes);
          }
        }
        putSummary(database, this.#lastKey, digest);
      });
    } catch (error) {
      throw failure(this.path, error);
    }
    this.#digest = digest;
  }

  async close(): Promise<void> {
    await this.database.close();
    openPaths.delete(this.path);
  }
}

function putSummary(database: Database, lastKey: number, digest: number): void {
  const summary = records.encodeSummary({ format: records.FORMAT, lastKey, digest });
  database.putSync(records.encodeKey(records.SUMMARY_KEY), records.seal(records.SUMMARY_KEY, summary));
}

/** The file gets its name only once it is whole, so that one with no summary is always damaged, never new. */
async function create(path: string): Promise<void> {
  const { bavail, bsize } = await statfs(dirname(path));
  if (bavail * bsize < BYTES_TO_OPEN) throw failure(path, { code: "ENOSPC" });
  const draft = `${path}.${process.pid}.new`;
  try {
    const database = await openDatabase(draft);
    try {
      database.transactionSync(() => putSummary(database, records.SUMMARY_KEY, 0));
    } finally {
      await database.close();
    }
    await link(draft, path);
    if (process.platform === "win32") return;
    const folder = await openFile(dirname(path));
    await folder.sync().finally(() => folder.close());
  } finally {
    await Promise.all([draft, `${draft}-lock`].map((file) => rm(file, { force: true })));
  }
}

function inUse(path: string, pid: number): DdsError {
  const cause = `The store ${path} is in use by another durability service, in process ${pid}`;
  return new DdsError(RETCODE_PRECONDITION_NOT_MET, `${cause}. Stop that one, or give this one its own directory.`);
}

function damaged(path: string, symptom: string): DdsError {
  const remedy = "It was left as it is. Restore it from a backup, or move it away to start with no data.";
  return new DdsError(RETCODE_ERROR, `The store ${path} is damaged: ${symptom}. ${remedy}`);
}

function newer(path: string, format: number): DdsError {
  const cause = `The store ${path} has format ${format}, from a newer dcps; this one reads format ${records.FORMAT}`;
  return new DdsError(RETCODE_PRECONDITION_NOT_MET, `${cause}. It was left as it is. Upgrade dcps.`);
}

function failure(path: string, cause: unknown): DdsError {
  const { code, message } = cause as NodeJS.ErrnoException;
  if (!FULL_DISK_CODES.includes(code)) {
    return new DdsError(RETCODE_ERROR, `Cannot use ${path} to store data: ${message}`, { cause });
  }
  const remedy = "Stored data is safe, and new samples stay unacknowledged. Free some space.";
  return new DdsError(RETCODE_OUT_OF_RESOURCES, `The disk is full: no space is left for ${path}. ${remedy}`, { cause });
}
