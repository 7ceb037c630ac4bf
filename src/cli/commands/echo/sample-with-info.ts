import {
  ALIVE_INSTANCE_STATE,
  NOT_ALIVE_DISPOSED_INSTANCE_STATE,
  NOT_ALIVE_NO_WRITERS_INSTANCE_STATE,
  type Sample,
  type Time_t,
  type TypeSupport,
} from "../../../index.js";
import { keyToJson } from "../../key-json.js";

const STATE_NAMES = {
  [ALIVE_INSTANCE_STATE]: "ALIVE",
  [NOT_ALIVE_DISPOSED_INSTANCE_STATE]: "NOT_ALIVE_DISPOSED",
  [NOT_ALIVE_NO_WRITERS_INSTANCE_STATE]: "NOT_ALIVE_NO_WRITERS",
};

/** ISO 8601 in UTC, with all nine decimals. */
function formatTime({ sec, nanosec }: Time_t): string {
  return new Date(sec * 1000).toISOString().replace(/\d{3}Z$/, `${String(nanosec).padStart(9, "0")}Z`);
}

/** One line of `echo --info`. A change of state has the key in place of the data. */
export function sampleWithInfo(type: TypeSupport, { data, key, info }: Sample<object>): object {
  return {
    ...(data ? { data: type.to_json(data) } : { key: keyToJson(type, key) }),
    instance_state: STATE_NAMES[info.instance_state],
    writer: info.sample_identity.writer_guid,
    sequence_number: info.sample_identity.sequence_number,
    source_timestamp: formatTime(info.source_timestamp),
    reception_timestamp: formatTime(info.reception_timestamp),
    ...(Object.keys(info.headers).length > 0 && { headers: info.headers }),
    related_sample_identity: info.related_sample_identity,
  };
}
