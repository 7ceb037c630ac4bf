import { FieldReader } from "./field-reader.js";
import { Pid } from "./parameter-ids.js";
import { MalformedError } from "./protocol.js";

export const PL_CDR_BE = 0x0002;
export const PL_CDR_LE = 0x0003;
const MUST_UNDERSTAND = 0x4000;
const VENDOR_SPECIFIC = 0x8000;
const KNOWN_IDS = new Set<number>(Object.values(Pid));

export type Properties = ReadonlyMap<string, string>;

/** A received parameter list (RTPS 2.5 §9.4.2.11). Values are read only when asked for. */
export class ParameterList {
  /** Just past the sentinel. */
  readonly end: number;
  /** False if it has a parameter that must be understood and that we do not know: its sample is then ignored. */
  readonly isUnderstood: boolean = true;
  readonly #fields: { readonly id: number; readonly field: FieldReader }[] = [];

  static ofPayload(bytes: Buffer, start: number, end: number): ParameterList {
    const encapsulation = new FieldReader(bytes, start, end, false).uint16();
    if (encapsulation !== PL_CDR_LE && encapsulation !== PL_CDR_BE) {
      throw new MalformedError(`Discovery data has encapsulation ${encapsulation}`);
    }
    return new ParameterList(bytes, start + 4, end, encapsulation === PL_CDR_LE);
  }

  constructor(bytes: Buffer, start: number, end: number, littleEndian: boolean) {
    let position = start;
    for (;;) {
      const header = new FieldReader(bytes, position, end, littleEndian);
      const id = header.uint16();
      const length = header.uint16();
      position += 4;
      if (id === Pid.SENTINEL) break;
      if (position + length > end) throw new MalformedError(`Parameter ${id} runs past the end of its list`);
      if (KNOWN_IDS.has(id)) {
        this.#fields.push({ id, field: new FieldReader(bytes, position, position + length, littleEndian) });
      } else if ((id & (MUST_UNDERSTAND | VENDOR_SPECIFIC)) === MUST_UNDERSTAND) {
        this.isUnderstood = false;
      }
      position += length;
    }
    this.end = position;
  }

  get(wanted: number): FieldReader | undefined {
    return this.#fields.find(({ id }) => id === wanted)?.field;
  }

  require(wanted: number): FieldReader {
    const field = this.get(wanted);
    if (!field) throw new MalformedError(`Parameter ${wanted} is missing`);
    return field;
  }

  locators(wanted: number) {
    return this.#fields.flatMap(({ id, field }) => (id === wanted && field.locator()) || []);
  }

  properties(): Properties {
    const field = this.get(Pid.PROPERTY_LIST);
    return new Map(field?.list(() => [field.string(), field.string()] as const));
  }
}
