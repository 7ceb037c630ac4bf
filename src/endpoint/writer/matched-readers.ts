import type { InstanceHandle_t } from "../../base/handles.js";
import type { Endpoint } from "../../discovery/endpoint.js";
import { isObserver } from "../../discovery/observers.js";
import { RELIABLE_RELIABILITY_QOS, VOLATILE_DURABILITY_QOS } from "../../qos/policies.js";
import type { SenderAttributes } from "../../rtps/writer/change-sender.js";
import type { ReaderProxy } from "../../rtps/writer/reader-proxy.js";
import type { WriteAdmission } from "./write-admission.js";

export interface ReaderMatch {
  readonly reader: Endpoint<"reader">;
  readonly proxy: ReaderProxy;
  /** Only an application's reader shows in the writer's statuses. See `AckBarrier` and `isObserver` for the others. */
  readonly role: "application" | "barrier" | "observer";
}

/** The readers that one writer has matched, each with its RTPS ReaderProxy. */
export class MatchedReaders {
  readonly #byHandle = new Map<InstanceHandle_t, ReaderMatch>();
  #progressOfRemoved = 0;

  constructor(
    private readonly admission: WriteAdmission,
    private readonly treatmentOf: (reader: Endpoint<"reader">) => Pick<SenderAttributes, "rewriter" | "filter">,
  ) {}

  get all(): ReaderMatch[] {
    return [...this.#byHandle.values()];
  }

  get ofApplications(): ReaderMatch[] {
    return this.all.filter(({ role }) => role === "application");
  }

  /** The sum of `progressOf` over every reader that was ever matched. */
  get progress(): number {
    return this.all.reduce((sum, { proxy }) => sum + progressOf(proxy), this.#progressOfRemoved);
  }

  get(handle: InstanceHandle_t): ReaderMatch | undefined {
    return this.#byHandle.get(handle);
  }

  add(reader: Endpoint<"reader">, isOfBarrier: boolean): ReaderMatch {
    const { admission } = this;
    const { peer, data } = reader;
    const role = isOfBarrier ? "barrier" : isObserver(data) ? "observer" : "application";
    // A barrier must acknowledge a best-effort writer's changes too, and so gets them reliably.
    const reliable = role === "barrier" || data.qos.reliability.kind === RELIABLE_RELIABILITY_QOS;
    const proxy = admission.writer.matchedReaderAdd(data.guid, {
      flow: peer.flowFor(admission.reliable || role === "barrier", data.unicastLocators),
      reliable,
      durable: reliable && data.qos.durability.kind !== VOLATILE_DURABILITY_QOS,
      traits: peer.traits,
      isObserver: role === "observer",
      repairsSuperseded: role !== "application",
      lastHistoricalSn: admission.lastHistoricalSn,
      ...this.treatmentOf(reader),
    });
    const match = { reader, proxy, role } as const;
    this.#byHandle.set(reader.handle, match);
    return match;
  }

  remove({ reader, proxy }: ReaderMatch): void {
    this.#progressOfRemoved += progressOf(proxy);
    this.#byHandle.delete(reader.handle);
    this.admission.writer.matchedReaderRemove(reader.data.guid);
  }
}

/** A number that rises as the reader gets changes, or fragments of one. An observer's progress prolongs no wait. */
export function progressOf(proxy: ReaderProxy): number {
  return proxy.attributes.isObserver ? 0 : proxy.neededFrom + proxy.fragmentProgress;
}

/** Whether the reader has matched the writer in turn. One that sends no ACKNACKs is assumed to have. */
export function isMutual({ proxy }: ReaderMatch): boolean {
  return proxy.isReady;
}
