import type { Context } from "@opentelemetry/api";
import { MAX_HEADER_BYTES, MAX_TRACE_BYTES, sizeOfHeaders } from "../dcps/extension.js";
import type { SampleHeaders } from "../index.js";
import type { Api } from "./api.js";

// These are valid in the headers of a sample, and in those of a broker's message.
const NAME = /^[\w.-]+$/;
const VALUE = /^[ -~]*$/;

export function contextIn({ propagation, ROOT_CONTEXT }: Api, headers: SampleHeaders | undefined): Context {
  return headers ? propagation.extract(ROOT_CONTEXT, headers) : ROOT_CONTEXT;
}

/**
 * Adds what the global propagator makes of `context` to the caller's headers, which win. If they name a trace of their
 * own, nothing is added, as its state would be mixed with another's. The smallest headers get the room first, so that
 * baggage cannot displace the trace.
 */
export function withContext(
  api: Api,
  context: Context,
  given: SampleHeaders | undefined,
  onLeftOut: (name: string) => void,
): SampleHeaders | undefined {
  if (given && api.trace.getSpanContext(contextIn(api, given))) return given;
  const injected: Record<string, string> = {};
  api.propagation.inject(context, injected);
  const candidates = Object.entries(injected)
    .filter(([name]) => given?.[name] === undefined)
    .map(([name, value]) => ({ name, value, bytes: sizeOfHeaders({ [name]: value }) }))
    .sort((a, b) => a.bytes - b.bytes);
  let room = Math.min(MAX_TRACE_BYTES, MAX_HEADER_BYTES - sizeOfHeaders(given ?? {}));
  let headers = given;
  for (const { name, value, bytes } of candidates) {
    if (bytes <= room && NAME.test(name) && VALUE.test(value)) {
      headers = { ...headers, [name]: value };
      room -= bytes;
    } else {
      onLeftOut(name);
    }
  }
  return headers;
}
