// The enhanced mapping of DDS-RPC has only requests and replies. Between `dcps` peers, the rest is said in notices: samples
// with default values, whose kind is in a header and whose related identity names a request.
import type { SampleHeaders } from "../index.js";

/**
 * - `cancel`: the requester no longer waits for that request.
 * - `error`: the handler of that request has failed.
 * - `closing`: the replier will answer the requests up to that one, and has not seen and will not see any later one.
 * - `lost`: the replier had lost the requester, and will answer no request up to that one.
 */
export type NoticeKind = "cancel" | "error" | "closing" | "lost";

export const NOTICE_HEADER = "dcps.rpc";
const MESSAGE_HEADER = "dcps.rpc.message";
/** At three bytes for each, this many fit in a sample's headers. */
const MAX_MESSAGE_LENGTH = 4096;

export function noticeHeaders(kind: NoticeKind, message?: string): SampleHeaders {
  if (message === undefined) return { [NOTICE_HEADER]: kind };
  return { [NOTICE_HEADER]: kind, [MESSAGE_HEADER]: message.slice(0, MAX_MESSAGE_LENGTH) };
}

/** Undefined for a request or a reply. A later release may send kinds that this one does not know. */
export function noticeKindOf(headers: SampleHeaders): string | undefined {
  return headers[NOTICE_HEADER];
}

export function noticeMessageOf(headers: SampleHeaders): string {
  return headers[MESSAGE_HEADER] ?? "";
}
