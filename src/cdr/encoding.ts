/** The versions of Extended CDR (XTypes 1.3 §7.4). */
export type Encoding = "XCDR1" | "XCDR2";

/** Equal (as `Map` keys) exactly when two samples' keys are equal on the wire. */
export type InstanceKey = string | number | bigint | boolean;
