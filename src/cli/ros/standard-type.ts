import { type RosDistro, rosDistro } from "../../base/ros-distro.js";
import { findStandardMessage, type MessageType } from "../../ros/types/index.js";
import type { Endpoint } from "../domain-snapshot.js";
import { announcedHashOf } from "./announced-hash.js";
import { rosTypeNameOf } from "./ros-names.js";

/**
 * The standard message that the endpoints' type name stands for, since ROS 2 describes no type on the network. A few
 * differ between releases, so this prefers the definition whose hash an endpoint has.
 */
export async function standardTypeOf(endpoints: readonly Endpoint[]): Promise<MessageType | undefined> {
  const hashes = endpoints.flatMap((endpoint) => announcedHashOf(endpoint) ?? []);
  const candidates: MessageType[] = [];
  for (const name of new Set(endpoints.flatMap(({ type_name }) => rosTypeNameOf(type_name) ?? []))) {
    for (const distro of hashes.length > 0 ? (["jazzy", "humble"] as const) : [distroWithoutHashes()]) {
      const type = await findStandardMessage(name, distro);
      if (type && hashes.includes(type.hash)) return type;
      if (type) candidates.push(type);
    }
  }
  // With no equal hash, a description from the network is more certain than the name.
  return endpoints.some(describesType) ? undefined : candidates[0];
}

export function describesType({ discovered }: Endpoint): boolean {
  return discovered.data.typeIds?.complete !== undefined;
}

/** Of the two releases, only Humble announces no hashes. */
function distroWithoutHashes(): RosDistro {
  return process.env.ROS_DISTRO?.trim() ? rosDistro() : "humble";
}
