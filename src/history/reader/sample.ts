import type { InstanceHandle_t } from "../../base/handles.js";
import type { Time_t } from "../../base/time.js";
import type { SampleHeaders, SampleIdentity } from "../../rtps/messages/sample-metadata.js";
import type { InstanceStateKind, SampleStateKind, ViewStateKind } from "./states.js";

/** The information that comes with each sample (DDS 1.4 §2.2.2.5.5). The states are those at the time of the call. */
export interface SampleInfo {
  sample_state: SampleStateKind;
  view_state: ViewStateKind;
  instance_state: InstanceStateKind;
  source_timestamp: Time_t;
  instance_handle: InstanceHandle_t;
  publication_handle: InstanceHandle_t;
  disposed_generation_count: number;
  no_writers_generation_count: number;
  sample_rank: number;
  generation_rank: number;
  absolute_generation_rank: number;
  valid_data: boolean;
  /** When the reader got the sample, by the reader's clock. Not in the standard, nor are the fields that follow. */
  reception_timestamp: Time_t;
  /** What `write_w_params` resolves to for this sample. Its number is 0 if no writer has sent it, as when one is lost. */
  sample_identity: SampleIdentity;
  /** Undefined unless the writer gave one. */
  related_sample_identity?: SampleIdentity | undefined;
  /** Empty unless the writer attached some. */
  headers: SampleHeaders;
}

/** A sample with its `data`, or else a change in the state of the instance that has `key`. Test `data` to tell. */
export type Sample<T, Key = Partial<T>> =
  | { data: T; key?: undefined; info: SampleInfo & { valid_data: true } }
  | { data: undefined; key: Key; info: SampleInfo & { valid_data: false } };
