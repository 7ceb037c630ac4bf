// No message here quotes the file's content, any part of which may be the secret.

import { stat, writeFile } from "node:fs/promises";
import { warnProcess } from "../base/diagnostics.js";
import { DdsError, RETCODE_BAD_PARAMETER } from "../base/errors.js";
import { SECRET_KEY_MARK } from "../config/check.js";
import { readText } from "../config/read-text.js";
import { type KeyPair, publicKeyOf } from "./keys.js";

const FORMAT_VERSION = 1;
const OWNER_ONLY = 0o600;
const OPEN_TO_OTHERS = 0o007;
const FIELD = /^(dcps_key_format|public_key|secret_key)\s*=\s*(\S+)$/;
const SECRET_KEY = new RegExp(`^${SECRET_KEY_MARK}([0-9a-f]{64})$`);

/** Fails with EEXIST if anything has that name, even a dangling symbolic link. */
export function writeKeyFile(file: string, { publicKey, secretKey }: KeyPair): Promise<void> {
  const lines = [
    "# Keep this file private. Others need only the public key.",
    `dcps_key_format = ${FORMAT_VERSION}`,
    `public_key = ${publicKey}`,
    `secret_key = ${SECRET_KEY_MARK}${secretKey}`,
  ];
  return writeFile(file, `${lines.join("\n")}\n`, { flag: "wx", mode: OWNER_ONLY });
}

export async function readKeyFile(file: string): Promise<KeyPair> {
  const refuse = (message: string) => new DdsError(RETCODE_BAD_PARAMETER, `${file}: ${message}`);
  const fields = new Map<string, string>();
  let firstStrayLine: number | undefined;
  for (const [index, line] of (await readText(file)).split(/\r\n?|\n/).entries()) {
    const text = line.trim().toLowerCase();
    const [, name, value] = FIELD.exec(text) ?? [];
    if (name && value && !fields.has(name)) fields.set(name, value);
    else if (text !== "" && !text.startsWith("#")) firstStrayLine ??= index + 1;
  }
  const version = fields.get("dcps_key_format");
  if (version === undefined) throw refuse('this is not a key file. Make one with "dcps keygen".');
  if (Number(version) !== FORMAT_VERSION) {
    throw refuse(`the key file is not in format ${FORMAT_VERSION}, the one that this version reads. Upgrade dcps.`);
  }
  const damaged = (how: string) => refuse(`the key file is damaged: ${how}. Restore it, or make a new key.`);
  if (firstStrayLine) throw damaged(`line ${firstStrayLine} is unknown or repeated`);
  const [, secretKey] = SECRET_KEY.exec(fields.get("secret_key") ?? "") ?? [];
  if (!secretKey) throw damaged("it has no whole secret_key");
  const publicKey = publicKeyOf(secretKey);
  if (publicKey !== fields.get("public_key")) throw damaged("its public_key does not belong to its secret_key");
  await warnIfExposed(file);
  return { publicKey, secretKey };
}

/** This only warns, since container platforms mount secrets readable by every user. Windows has no such mode bits. */
async function warnIfExposed(file: string): Promise<void> {
  if (process.platform === "win32" || ((await stat(file)).mode & OPEN_TO_OTHERS) === 0) return;
  warnProcess(`${file}: every user of this machine has access to this secret key. Use chmod 600.`);
}
