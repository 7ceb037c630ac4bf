import { clearInterval, setInterval } from "node:timers";
import { endpointsOf, type InstrumentedEndpoint, queueMicrotask } from "../dcps/extension.js";
import type { DomainParticipant } from "../index.js";
import { type Api, destinationAttributes } from "./api.js";
import { ProviderMetrics } from "./provider-metrics.js";

const PROVIDER_CHECK_MS = 1000;

/**
 * Reports one participant's endpoints to the global MeterProvider. The API does not tell when one is registered, and its
 * earlier meters stay inert. So this looks for a new provider whenever the participant is used, and on a timer.
 */
export class ParticipantMetrics {
  #target: ProviderMetrics;
  /** Undefined once the participant has closed, or this has stopped. */
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly api: Api,
    private readonly participant: DomainParticipant,
    private readonly domain: number,
  ) {
    this.#target = this.#join();
    this.#timer = setInterval(() => this.noticeProvider(), PROVIDER_CHECK_MS).unref();
    queueMicrotask(() => this.noticeProvider());
  }

  noticeProvider(): void {
    if (this.api.metrics.getMeterProvider() === this.#target.provider || !this.#timer) return;
    this.#leave();
    this.#target = this.#join();
  }

  /** Counts a message of `dcps/delivery`. Those share samples, or pass through a broker, so no endpoint counts them. */
  countMessage(direction: keyof ProviderMetrics["messages"], name: string, group?: string): void {
    this.noticeProvider();
    const attributes = destinationAttributes(this.domain, name);
    attributes["messaging.operation.name"] = direction === "sent" ? "send" : "process";
    if (group !== undefined) attributes["messaging.consumer.group.name"] = group;
    this.#target.messages[direction].add(1, attributes);
  }

  onDeleted(endpoint: InstrumentedEndpoint): void {
    this.noticeProvider();
    this.#target.series[endpoint.role].retire(this.domain, endpoint);
  }

  /** Its totals are still reported, since an SDK is usually shut down after the participant. */
  onClosed(): void {
    this.#cancelTimer();
    this.#target.updates.delete(this.#update);
  }

  stop(): void {
    this.#cancelTimer();
    this.#leave();
  }

  #cancelTimer(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #join(): ProviderMetrics {
    const target = ProviderMetrics.of(this.api.metrics.getMeterProvider());
    target.updates.add(this.#update);
    target.retain();
    return target;
  }

  #leave(): void {
    const target = this.#target;
    for (const endpoint of endpointsOf(this.participant)) target.series[endpoint.role].retire(this.domain, endpoint);
    target.updates.delete(this.#update);
    target.release();
  }

  readonly #update = () => {
    for (const endpoint of endpointsOf(this.participant))
      this.#target.series[endpoint.role].update(this.domain, endpoint);
  };
}
