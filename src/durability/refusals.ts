import type { Endpoint } from "../discovery/endpoint.js";
import type { ParticipantProxy } from "../discovery/spdp/participant-proxy.js";
import type { ParticipantContext } from "../endpoint/context.js";
import { OBSTACLE, REFUSED } from "../endpoint/transient/service-protocol.js";

const CHANGES_REMEMBERED = 4096;

/**
 * Announces a service's reader by SEDP, with the number of changes that it has refused and the reason for any delay. A
 * refused change must still be acknowledged, or it would block those behind it. The writer must therefore learn the
 * count before that ACKNACK, or it would take the change for stored.
 */
export class Refusals {
  hasRefused = false;
  /** How many refused changes have not been replaced by a stored one. */
  #count = 0;
  /** The sequence numbers of the first few thousand of them, by key hash. */
  readonly #byInstance = new Map<string, number[]>();
  #remembered = 0;
  /** How many of them will count as replaced once the next transaction is on disk. */
  #replaced = 0;
  #refusalCause: string | undefined;
  #delayCause: string | undefined;
  #diskFault: string | undefined;
  /**
   * The first refused change that the unacknowledged announcement covers, and the first that no announcement covers
   * yet.
   */
  #announcedFrom = Infinity;
  #unannouncedFrom = Infinity;
  #isClosed = false;

  constructor(
    private readonly reader: Endpoint<"reader">,
    private readonly writerPeer: ParticipantProxy,
    private readonly context: ParticipantContext,
    private readonly onKnown: () => void,
  ) {
    // Deferred, so that readers learn of the writer from the topic's announcement before the writer can learn that its
    // data is stored.
    context.reactor.soon(this.#announce);
  }

  /** The first refused change that the writer may not know of. */
  get unreportedFrom(): number {
    return Math.min(this.#announcedFrom, this.#unannouncedFrom);
  }

  /** Counts changes that will never be stored. An acknowledgement of `sn` would cover them all. */
  add(sn: number, keyHash: string | undefined, cause: string, count = 1): void {
    if (keyHash && this.#remembered < CHANGES_REMEMBERED) {
      this.#byInstance.set(keyHash, [...(this.#byInstance.get(keyHash) ?? []), sn]);
      this.#remembered++;
    }
    this.hasRefused = true;
    this.#count += count;
    this.#refusalCause = cause;
    this.#unannouncedFrom = Math.min(this.#unannouncedFrom, sn);
    this.context.warn(cause);
    if (this.#announcedFrom === Infinity) this.context.reactor.soon(this.#announce);
  }

  /**
   * The change `sn` was stored, and replaces the earlier ones of its instance. Those that were refused no longer
   * matter.
   */
  noteReplaced(keyHash: string, sn: number): void {
    const refused = this.#byInstance.get(keyHash);
    if (!refused) return;
    const later = refused.filter((other) => other >= sn);
    this.#replaced += refused.length - later.length;
    this.#remembered -= refused.length - later.length;
    if (later.length > 0) this.#byInstance.set(keyHash, later);
    else this.#byInstance.delete(keyHash);
  }

  /** Call when every change that was accepted so far is on disk. */
  onSaved(): void {
    if (this.#replaced === 0) return;
    this.#count -= this.#replaced;
    this.#replaced = 0;
    if (this.#count === 0) this.#refusalCause = undefined;
    this.context.reactor.soon(this.#announce);
  }

  setDiskFault(cause: string | undefined): void {
    if (cause === this.#diskFault) return;
    this.#diskFault = cause;
    this.context.reactor.soon(this.#announce);
  }

  /** Announces why changes stay unacknowledged for now. Undefined says that they no longer do. */
  setDelay(cause: string | undefined): void {
    if (cause === this.#delayCause) return;
    this.#delayCause = cause;
    this.context.reactor.soon(this.#announce);
  }

  close(): void {
    this.#isClosed = true;
    this.context.discovery.disposeEndpoint(this.reader);
  }

  readonly #announce = () => {
    if (this.#isClosed) return;
    const { discovery } = this.context;
    const properties = new Map(this.reader.data.properties);
    const obstacle = this.#diskFault ?? this.#delayCause ?? this.#refusalCause;
    if (this.hasRefused) properties.set(REFUSED, String(this.#count));
    if (obstacle) properties.set(OBSTACLE, obstacle);
    else properties.delete(OBSTACLE);
    this.reader.data = { ...this.reader.data, properties };
    discovery.announceEndpoint(this.reader);
    if (this.#announcedFrom < Infinity || this.#unannouncedFrom === Infinity) return;
    this.#announcedFrom = this.#unannouncedFrom;
    this.#unannouncedFrom = Infinity;
    discovery.afterKnownTo("reader", this.writerPeer, this.#onAcknowledged);
  };

  readonly #onAcknowledged = () => {
    this.#announcedFrom = Infinity;
    if (this.#unannouncedFrom < Infinity) this.context.reactor.soon(this.#announce);
    if (!this.#isClosed) this.onKnown();
  };
}
