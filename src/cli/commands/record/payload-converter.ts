import { BoundedMap } from "../../../base/collections/bounded-map.js";
import { XCDR2_IDS } from "../../../cdr/encapsulation.js";
import { partsOf } from "../../../cdr/layout.js";
import type { Encoding, PayloadFormat } from "../../../cdr/payload-codec.js";
import { withScratchTarget } from "../../../cdr/scratch-target.js";
import type { AggregateType, Type } from "../../../cdr/type-model.js";
import type { TypeSupport } from "../../../cdr/type-support.js";
import { hasParameters, isDelimited, samplesDiffer } from "../../../cdr/variant.js";
import { formatOf } from "../../../endpoint/reader/matched-writer.js";
import type { ReceivedChange } from "../../../rtps/messages/submessages.js";
import type { PeerTraits } from "../../../rtps/vendors/peer-traits.js";
import { keyToJson } from "../../key-json.js";
import type { StateEvent } from "../../recording/format.js";

const KEY_HASHES_REMEMBERED = 65_536;

/**
 * Whether Foxglove's reader decodes the type only from XCDR1. Under XCDR2 it misreads a DHEADER before a collection or
 * within a final type, and the length of a collection in a mutable one. It reads member headers only if the whole type
 * is mutable, so for another type that has some, XCDR1 would be no better.
 */
function needsXcdr1(model: AggregateType): boolean {
  const isMutable = model.extensibility === "mutable";
  const types = new Set<Type>([model]);
  for (const type of types) for (const part of partsOf(type)) types.add(part);
  const isMisread = (type: Type) =>
    "members" in type
      ? model.extensibility === "final" && type.extensibility !== "final"
      : ("element" in type || type.kind === "map") && (isMutable || isDelimited(type));
  return (isMutable || !hasParameters(model)) && [...types].some(isMisread);
}

/** Turns one writer's payloads into the standard's CDR. Most are that already, and are only checked. */
export class PayloadConverter {
  readonly #format: PayloadFormat<unknown, unknown>;
  /** For each encoding, the one in which to serialize its samples again, if they need that. */
  readonly #conversions: Record<Encoding, Encoding | undefined>;
  /** A writer may name the instance that it disposes only by a hash that it sent with a sample. */
  readonly #keys: BoundedMap<string, unknown> | undefined;

  constructor(
    private readonly type: TypeSupport,
    traits: PeerTraits,
  ) {
    const { model, codec } = type;
    const ifVariant = (encoding: Encoding) => (samplesDiffer(model, traits, encoding) ? encoding : undefined);
    this.#format = formatOf(codec, traits);
    this.#conversions = { XCDR1: ifVariant("XCDR1"), XCDR2: needsXcdr1(model) ? "XCDR1" : ifVariant("XCDR2") };
    if (codec.keyed && !traits.knowsObservers) this.#keys = new BoundedMap(KEY_HASHES_REMEMBERED);
  }

  /** Throws a `DdsError` if the payload does not fit the type. */
  sampleOf({ bytes, start, end, inline }: ReceivedChange): Uint8Array {
    const format = this.#format;
    const encoding = this.#conversions[(bytes[start + 1] ?? 0) < XCDR2_IDS.final ? "XCDR1" : "XCDR2"];
    const newHash = inline?.keyHash && this.#keys?.has(inline.keyHash) === false ? inline.keyHash : undefined;
    const sample =
      encoding || newHash || !format.readSampleWithoutArrays
        ? format.readSample(bytes, start, end)
        : format.readSampleWithoutArrays(bytes, start, end);
    if (newHash) this.#keys?.set(newHash, this.type.codec.copyKey(sample));
    return encoding ? this.type.serialize(sample as object, { encoding }) : bytes.subarray(start, end);
  }

  /** Undefined if the change has only the hash of a key that the recording has not met. */
  keyOf(change: ReceivedChange): Pick<StateEvent, "key" | "key_cdr"> | undefined {
    const { codec } = this.type;
    const key = codec.keyed ? this.#readKey(change) : {};
    if (key === undefined) return undefined;
    const key_cdr = withScratchTarget((target) => {
      codec.writeKey(target, key, codec.defaultEncoding);
      return target.bytes.toString("base64", target.start, target.end);
    }, undefined);
    return { key: keyToJson(this.type, key), key_cdr };
  }

  #readKey({ payload, bytes, start, end, inline }: ReceivedChange): unknown {
    if (payload === "key") return this.#format.readKey(bytes, start, end);
    if (payload === "sample") return this.type.codec.copyKey(this.#format.readSample(bytes, start, end));
    return this.#keys?.get(inline?.keyHash ?? "");
  }
}
