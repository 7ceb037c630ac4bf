import { isInfinite } from "../../base/time.js";
import { Timer } from "../../base/timers.js";
import { holdersOf, isServiceReader, withHolders } from "../../discovery/durability-roles.js";
import type { Endpoint } from "../../discovery/endpoint.js";
import { SERVICE_SEARCH_MS } from "../../discovery/service-search.js";
import { KEEP_LAST_HISTORY_QOS, PERSISTENT_DURABILITY_QOS } from "../../qos/policies.js";
import type { Context } from "../infrastructure/context.js";
import type { Outflow } from "./outflow.js";

/** How long a service that is in sight may take to match a new writer. */
const MATCH_PATIENCE_MS = 3000;
const CHECK_PERIOD_MS = 50;

/** A TRANSIENT or PERSISTENT writer's dealings with the durability services of its domain. */
export class Safekeeping {
  /** The first PERSISTENT change that the last service left without storing. Its leaving is no acknowledgement. */
  unstoredFrom: number | undefined;
  /** The services' readers, each with the last change written before it matched. */
  readonly #keepers = new Map<Endpoint<"reader">, number>();
  readonly #timer: Timer;
  /** Counted by checks, so that time in which the program was too busy to listen is left out. */
  #searchedMs = 0;
  #wasKept = false;
  #isClosed = false;

  constructor(
    private readonly endpoint: Endpoint<"writer">,
    private readonly label: string,
    private readonly context: Context,
    private readonly outflow: Outflow,
  ) {
    const { history_kind, history_depth } = endpoint.data.qos.durability_service;
    if (outflow.reliable) outflow.keepSpare(history_kind === KEEP_LAST_HISTORY_QOS ? history_depth : Infinity);
    this.#timer = new Timer(context.reactor, () => this.#check());
    this.search();
    this.checkAutodispose();
  }

  /** Whether a service may be running that lacks what was written before it matched. */
  get awaitsService(): boolean {
    const lacksHistory = ([{ data }, joinedAfter]: [Endpoint<"reader">, number]) =>
      (this.outflow.writer.readers.get(data.guid)?.neededFrom ?? Infinity) <= joinedAfter;
    return this.#isSearching || [...this.#keepers].some(lacksHistory);
  }

  get #isSearching(): boolean {
    const { discovery } = this.context;
    if (this.#searchedMs >= MATCH_PATIENCE_MS) return false;
    const services = discovery.servicesFor(this.endpoint.data.qos.durability);
    if (services.length === 0) return !discovery.serviceSearch.isOver;
    return services.some(({ prefix }) => ![...this.#keepers.keys()].some(({ peer }) => peer.prefix === prefix));
  }

  /** Call again before the writer leaves, for a service that has only just started. */
  search(): void {
    this.#searchedMs = 0;
    this.#timer.set(this.context.reactor.clock.now() + CHECK_PERIOD_MS);
  }

  onMatched(reader: Endpoint<"reader">): void {
    if (!isServiceReader(reader.data)) return;
    this.#keepers.set(reader, this.outflow.writer.log.lastSn);
    this.#wasKept = true;
    this.unstoredFrom = undefined;
    this.context.reactor.soon(this.#announce);
    this.outflow.writer.onProgress();
  }

  /** Call while the writer still has the reader. */
  onUnmatched(reader: Endpoint<"reader">): void {
    if (!this.#keepers.delete(reader)) return;
    this.context.reactor.soon(this.#announce);
    const proxy = this.outflow.writer.readers.get(reader.data.guid);
    const isStored = this.endpoint.data.qos.durability.kind === PERSISTENT_DURABILITY_QOS && proxy?.terms.reliable;
    const isLast = this.#keepers.size === 0;
    if (isStored && isLast && proxy.neededFrom <= this.outflow.writer.log.lastSn) this.unstoredFrom = proxy.neededFrom;
  }

  /** DUR-7. */
  checkAutodispose(): void {
    const { writer_data_lifecycle, durability_service, durability } = this.endpoint.data.qos;
    if (!writer_data_lifecycle.autodispose_unregistered_instances) return;
    if (isInfinite(durability_service.service_cleanup_delay)) return;
    this.context.warn(
      `${this.label} has ${durability.kind}, but closing it will dispose its instances, and so erase its data. ` +
        "Set writer_data_lifecycle.autodispose_unregistered_instances to false.",
    );
  }

  close(): void {
    this.#timer.cancel();
    this.#isClosed = true;
    this.#warnIfUnkept();
  }

  #check(): void {
    const { now } = this.context.reactor;
    this.#searchedMs += CHECK_PERIOD_MS;
    const isEarly = !this.#wasKept && this.#searchedMs < SERVICE_SEARCH_MS;
    const { awaitsService } = this;
    if (!awaitsService) this.outflow.keepSpare(0);
    if (isEarly || awaitsService) {
      this.#timer.set(now + CHECK_PERIOD_MS);
    } else {
      this.#searchedMs = Infinity;
      this.#warnIfUnkept();
    }
    this.outflow.writer.onProgress();
  }

  #warnIfUnkept(): void {
    if (this.#wasKept) return;
    const { kind } = this.endpoint.data.qos.durability;
    const command = kind === PERSISTENT_DURABILITY_QOS ? "dcps durability --dir DIR" : "dcps durability";
    this.context.warn(
      `${this.label} has ${kind}, but no durability service in the domain keeps its data, which will end with it. ` +
        `Run \`${command}\`.`,
    );
  }

  readonly #announce = () => {
    if (this.#isClosed) return;
    const holders = [...this.#keepers.keys()].flatMap(({ data }) => holdersOf(data));
    this.endpoint.data = withHolders(this.endpoint.data, holders);
    this.context.discovery.publish(this.endpoint);
  };
}
