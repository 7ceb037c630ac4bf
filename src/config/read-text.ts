import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { DdsError, RETCODE_BAD_PARAMETER } from "../base/errors.js";

const MAX_FILE_BYTES = 4 * 1024 * 1024;

/** A small file as text, in the encoding that it states. Any failure is BAD_PARAMETER. */
export async function readText(file: string): Promise<string> {
  const refuse = (message: string, cause?: unknown) =>
    new DdsError(RETCODE_BAD_PARAMETER, `${file}: ${message}`, { cause });
  let bytes: Buffer;
  try {
    bytes = await buffer(createReadStream(file, { end: MAX_FILE_BYTES }));
  } catch (error) {
    throw refuse(`the file cannot be read (${(error as Error).message}).`, error);
  }
  if (bytes.length > MAX_FILE_BYTES) throw refuse("the file is larger than 4 MiB, the most that settings may take.");
  const encoding = statedEncoding(bytes);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (error) {
    throw refuse(`the file cannot be read as ${encoding} text. Save it as UTF-8.`, error);
  }
}

/** XML 1.0 §4.3.3: the byte order mark, else the declaration, else UTF-8. A declaration legible here is no UTF-16. */
function statedEncoding(bytes: Buffer): string {
  const head = bytes.toString("latin1", 0, 200);
  if (head.startsWith("\xff\xfe")) return "UTF-16LE";
  if (head.startsWith("\xfe\xff")) return "UTF-16BE";
  return /^<\?xml[^>]*encoding\s*=\s*["'](?!utf-16)([\w.-]+)/i.exec(head)?.[1] ?? "UTF-8";
}
