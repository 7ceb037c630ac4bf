import { DdsError } from "../../base/errors.js";
import { readInPlace } from "../../cdr/reader.js";
import type { TypeSupport } from "../../cdr/type-support.js";
import type { Endpoint } from "../../discovery/endpoint.js";
import { compileFilter, type Filter } from "../../filter/index.js";
import { INSTANCE_PRESENTATION_QOS } from "../../qos/policies.js";
import { type CacheChange, CHANGE_HEADER_BYTES } from "../../rtps/writer/cache-change.js";
import type { ChangeFilter } from "../../rtps/writer/change-filter.js";
import { payloadKindOf } from "../../rtps/writer/change-rewriter.js";
import { decodeFilter, FILTER_PROPERTY } from "../filter-property.js";
import { outlivesWriter } from "../transient/service-protocol.js";

/** Applies the filter that a reader announces to one writer's samples. */
export class ReaderFilter implements ChangeFilter {
  #text: string | undefined;
  #filter: Filter | undefined;
  #version: number | undefined;

  /** Undefined if the reader has no filter, or if only the reader can apply it. */
  static between(writer: Endpoint<"writer">, reader: Endpoint<"reader">, type: TypeSupport): ReaderFilter | undefined {
    if (!reader.data.properties.has(FILTER_PROPERTY) || reader.peer === writer.peer) return undefined;
    const { qos } = writer.data;
    const { coherent_access, ordered_access, access_scope } = qos.presentation;
    // The reader follows these by the numbers of the changes that it gets.
    const needsEveryChange =
      outlivesWriter(qos) || coherent_access || (ordered_access && access_scope !== INSTANCE_PRESENTATION_QOS);
    // Another version of the type may give a member another name, or through @try_construct another value.
    const hasSameType = exactIdOf(writer) !== undefined && exactIdOf(writer) === exactIdOf(reader);
    return hasSameType && !needsEveryChange ? new ReaderFilter(reader, type) : undefined;
  }

  private constructor(
    private readonly reader: Endpoint<"reader">,
    private readonly type: TypeSupport,
  ) {}

  refresh(): number | undefined {
    const text = this.reader.data.properties.get(FILTER_PROPERTY);
    if (text === this.#text) return this.#version;
    this.#text = text;
    const announced = text === undefined ? undefined : decodeFilter(text);
    try {
      this.#filter = announced && compileFilter(this.type.model, announced.expression, announced.parameters);
    } catch (error) {
      if (!(error instanceof DdsError)) throw error;
      this.#filter = undefined;
    }
    this.#version = this.#filter && announced?.version;
    return this.#version;
  }

  passes(record: CacheChange, start: number, end: number): boolean {
    const filter = this.#filter;
    if (!filter || payloadKindOf({ bytes: record.bytes, start }) !== "sample") return true;
    const payloadStart = start + CHANGE_HEADER_BYTES + record.inlineQosBytes;
    return filter.matches(readInPlace(this.type.codec, record.bytes, payloadStart, end));
  }
}

function exactIdOf({ data: { typeIds } }: Endpoint): string | undefined {
  return typeIds?.exact ?? typeIds?.complete;
}
