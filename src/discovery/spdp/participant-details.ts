import { formatLocator } from "../../base/locator.js";
import { hostNameOf } from "../../rtps/extensions.js";
import type { ParticipantData } from "./participant-data.js";
import type { RemoteParticipantProxy } from "./participant-proxy.js";

/** What tools show of another participant. `name` and `host` are as it announced them, and empty if it did not. */
export interface ParticipantDetails {
  /** Its RTPS GUID prefix, as 24 hexadecimal digits. */
  guid_prefix: string;
  name: string;
  host: string;
  /** The product that it runs, or else its RTPS vendor id, such as `0x01ff`. */
  vendor: string;
  /** The product's version, such as `3.1.2`. It is empty if the product announces none. */
  version: string;
  /** The transport that carries reliable data to it. */
  link: "zmq" | "udp" | "shm";
  /** The `host:port` in use for that link. */
  address: string;
}

/** @internal */
export function detailsOf({ prefix, data, traits, metatrafficFlow }: RemoteParticipantProxy): ParticipantDetails {
  const { properties } = data;
  const { locator } = metatrafficFlow.link;
  return {
    guid_prefix: prefix,
    name: nameOf(data),
    host: hostNameOf(properties) ?? properties.get("__Hostname") ?? "",
    vendor: traits.product.name,
    version: traits.product.version ?? "",
    link: locator.kind as ParticipantDetails["link"],
    address: formatLocator(locator),
  };
}

/** @internal Cyclone DDS names its process instead of its participant. */
export function nameOf({ name, properties }: ParticipantData): string {
  return name || (properties.get("__ProcessName") ?? "");
}
