// The headers of messages travel as those of their Parcel, each named after its message's tag. So a message that has none
// takes no more bytes, and a consumer that does not know of them ignores them.
import type { SampleHeaders } from "../index.js";

const PARCEL_HEADER = /^(\d+):(.+)$/;

export function parcelHeadersOf(tag: number, headers: SampleHeaders): SampleHeaders {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [`${tag}:${name}`, value]));
}

export function headersByTag(parcelHeaders: SampleHeaders): Map<number, SampleHeaders> {
  const byTag = new Map<number, SampleHeaders>();
  for (const [parcelName, value] of Object.entries(parcelHeaders)) {
    const [, tag, name] = PARCEL_HEADER.exec(parcelName) ?? [];
    if (name) byTag.set(Number(tag), { ...byTag.get(Number(tag)), [name]: value });
  }
  return byTag;
}
