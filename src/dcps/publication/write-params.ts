import { checkArgument, checkOptions, isPortableText } from "../../base/checks.js";
import type { InstanceHandle_t } from "../../base/handles.js";
import { checkTimestamp, type Time_t } from "../../base/time.js";
import {
  MAX_HEADER_BYTES,
  type SampleHeaders,
  type SampleIdentity,
  sizeOfHeaders,
} from "../../rtps/messages/sample-metadata.js";

/** The options of `write_w_params`. */
export interface WriteParams {
  /** The sample's instance, as for `write`. */
  readonly handle?: InstanceHandle_t | undefined;
  /** As for `write_w_timestamp`. By default it is the time of the call. */
  readonly source_timestamp?: Time_t | undefined;
  /** The sample that this one answers. */
  readonly related_sample_identity?: SampleIdentity | undefined;
  /** Up to 16 KiB of names and values, for the readers' `info.headers`. Other vendors' readers ignore them. */
  readonly headers?: SampleHeaders | undefined;
}

const PARAMS = ["handle", "source_timestamp", "related_sample_identity", "headers"];
const GUID = /^[0-9a-f]{32}$/i;

export function checkWriteParams(params: WriteParams): void {
  const { source_timestamp, related_sample_identity: related, headers } = checkOptions(params, PARAMS);
  if (source_timestamp !== undefined) checkTimestamp(source_timestamp);
  if (related !== undefined) checkIdentity(related);
  if (headers !== undefined) checkHeaders(headers);
}

function checkIdentity(identity: SampleIdentity): void {
  const { writer_guid, sequence_number } = identity ?? {};
  checkArgument(
    typeof writer_guid === "string" && GUID.test(writer_guid) && Number.isSafeInteger(sequence_number),
    "related_sample_identity",
    identity,
    "{ writer_guid, sequence_number }, with 32 hexadecimal digits and a whole number, as in info.sample_identity",
  );
}

export function checkHeaders(headers: SampleHeaders): void {
  const isRecord = Object.prototype.toString.call(headers) === "[object Object]";
  checkArgument(isRecord, "headers", headers, "a plain object whose values are strings");
  for (const [name, value] of Object.entries(headers)) {
    checkArgument(isPortableText(name), "The name of a header", name, "well-formed text with no NUL");
    checkArgument(isPortableText(value), `The header ${name}`, value, "a string of well-formed text with no NUL");
  }
  const bytes = sizeOfHeaders(headers);
  checkArgument(bytes <= MAX_HEADER_BYTES, "The size of the headers", bytes, `at most ${MAX_HEADER_BYTES} bytes`);
}
