// From Iron on, each writer and reader of ROS 2 has the hash of its type in its USER_DATA. DDS matches types of ROS 2
// by name alone, so only this hash shows that two definitions differ.

import type { UserDataQosPolicy } from "../../index.js";

/** Undefined if the endpoint announces none, as those of Humble do not. */
export function announcedHashOf({ user_data }: { readonly user_data: UserDataQosPolicy }): string | undefined {
  return /(?:^|;)typehash=(RIHS01_[0-9a-f]{64});/.exec(Buffer.from(user_data.value).toString("latin1"))?.[1];
}
