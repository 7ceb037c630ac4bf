export const READ_SAMPLE_STATE = 1;
export const NOT_READ_SAMPLE_STATE = 2;
export const ANY_SAMPLE_STATE = 0xffff;
export const NEW_VIEW_STATE = 1;
export const NOT_NEW_VIEW_STATE = 2;
export const ANY_VIEW_STATE = 0xffff;
export const ALIVE_INSTANCE_STATE = 1;
export const NOT_ALIVE_DISPOSED_INSTANCE_STATE = 2;
export const NOT_ALIVE_NO_WRITERS_INSTANCE_STATE = 4;
export const NOT_ALIVE_INSTANCE_STATE = 6;
export const ANY_INSTANCE_STATE = 0xffff;

export type SampleStateKind = typeof READ_SAMPLE_STATE | typeof NOT_READ_SAMPLE_STATE;
export type ViewStateKind = typeof NEW_VIEW_STATE | typeof NOT_NEW_VIEW_STATE;
export type InstanceStateKind =
  typeof ALIVE_INSTANCE_STATE | typeof NOT_ALIVE_DISPOSED_INSTANCE_STATE | typeof NOT_ALIVE_NO_WRITERS_INSTANCE_STATE;

/** Sample states, joined with `|`. */
export type SampleStateMask = number;
/** View states, joined with `|`. */
export type ViewStateMask = number;
/** Instance states, joined with `|`. */
export type InstanceStateMask = number;

export const NOT_REJECTED = 0;
export const REJECTED_BY_INSTANCES_LIMIT = 1;
export const REJECTED_BY_SAMPLES_LIMIT = 2;
export const REJECTED_BY_SAMPLES_PER_INSTANCE_LIMIT = 3;

export type SampleRejectedStatusKind =
  | typeof NOT_REJECTED
  | typeof REJECTED_BY_INSTANCES_LIMIT
  | typeof REJECTED_BY_SAMPLES_LIMIT
  | typeof REJECTED_BY_SAMPLES_PER_INSTANCE_LIMIT;
