import { detailsOf } from "../discovery/spdp/participant-details.js";
import type { RemoteParticipantProxy } from "../discovery/spdp/participant-proxy.js";
import type { ParticipantDetails } from "../index.js";

export interface ParticipantInfo extends ParticipantDetails {
  /** The id of its process. Only Fast DDS has this, since it gives every participant the same name. */
  readonly pid?: number;
}

export function infoOf(peer: RemoteParticipantProxy): ParticipantInfo {
  const details = detailsOf(peer);
  const physical = (name: string) => peer.data.properties.get(`fastdds.physical_data.${name}`) ?? "";
  const pid = physical("process");
  return {
    ...details,
    // Fast DDS follows the host's name with a colon and a number.
    host: details.host || physical("host").replace(/:\d+$/, ""),
    ...(/^\d{1,10}$/.test(pid) && { pid: Number(pid) }),
  };
}
