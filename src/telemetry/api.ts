import type { Attributes } from "@opentelemetry/api";
import { addonRequire, lazyLoad } from "../dcps/extension.js";
import { DdsError, RETCODE_UNSUPPORTED } from "../index.js";

export type Api = typeof import("@opentelemetry/api");

/** The name of the meter and of the tracer. */
export const SCOPE = "dcps";

/** Bundlers follow the plain `require`. It fails in an ES bundle that leaves the package out, which has no `require`. */
function requireApi(): Api {
  try {
    return require("@opentelemetry/api");
  } catch {
    return addonRequire()("@opentelemetry/api");
  }
}

/** The package is an optional peer dependency. */
export const loadApi = lazyLoad("the OpenTelemetry API", (): Api => {
  try {
    return requireApi();
  } catch (cause) {
    const message = "Telemetry needs the OpenTelemetry API, which cannot load. Run: npm install @opentelemetry/api";
    throw new DdsError(RETCODE_UNSUPPORTED, message, { cause });
  }
});

/** What the metrics and the spans of a topic have in common. */
export function destinationAttributes(domain: number, name: string): Attributes {
  return { "messaging.system": "dds", "messaging.destination.name": name, "dds.domain.id": domain };
}
