import type { BoundedMap } from "../../../base/collections/bounded-map.js";
import type { Endpoint } from "../../../discovery/endpoint.js";
import { LIVELINESS_NOTICE } from "../../../endpoint/transient/change-version.js";
import { isServiceWriter } from "../../../endpoint/transient/service-protocol.js";
import { UNREGISTERED } from "../../../rtps/messages/constants.js";
import type { Guid } from "../../../rtps/messages/guid.js";
import type { ReceivedChange } from "../../../rtps/messages/submessages.js";
import type { ChangeSink } from "../../../rtps/reader/writer-proxy.js";
import { offersHistory } from "../../reader-choice.js";
import type { WriterRecorder } from "./writer-recorder.js";

interface Source {
  /** The writer itself, or the writer of a durability service that relays its changes. */
  readonly guid: Guid;
  lastSn: number;
}

/** For each writer, where its changes are recorded from. It outlasts a writer, which may return after a lost lease. */
export type Sources = BoundedMap<Guid, Source>;

/** Passes on each change of one writer once, though several readers and durability services may deliver it. */
export class ChangeFilter {
  /** The reader that suits the writer. Others match it too, if they request less. */
  chosenReader: string | undefined;
  readonly #source: Source;
  readonly #isRelay: boolean;
  /** What the chosen reader has lost since its last change. Another reader may have delivered some of that. */
  #possiblyLost = 0;

  constructor(
    private readonly writer: Endpoint<"writer">,
    private readonly recorder: WriterRecorder,
    private readonly sources: Sources,
  ) {
    const { guid } = writer.data;
    const known = sources.get(guid);
    this.#source = known?.guid === guid ? known : { guid, lastSn: 0 };
    this.#isRelay = isServiceWriter(writer.data);
    sources.set(guid, this.#source);
  }

  sinkFor(reader: string): ChangeSink {
    return {
      accept: (change) => {
        if (reader === this.chosenReader && this.#possiblyLost > 0) this.countLosses(change.sn);
        if (this.#isNext(change, reader)) {
          this.#source.lastSn = change.sn;
          if (!this.#isRelay || this.#isOnlyRelayed(change)) this.recorder.onChange(change);
        }
        return true;
      },
      onLost: (count) => {
        if (reader === this.chosenReader && !this.#isRelay) this.#possiblyLost += count;
      },
      onTooLarge() {},
      onLivelinessAsserted: () => this.recorder.onLivelinessAsserted(),
    };
  }

  /** Counts the losses that precede the change `nextSn`, or else all. */
  countLosses(nextSn = Infinity): void {
    this.recorder.onLost(Math.min(this.#possiblyLost, Math.max(0, nextSn - this.#source.lastSn - 1)));
    this.#possiblyLost = 0;
  }

  /** Another reader may have matched sooner than the chosen one. It is used as long as that skips nothing. */
  #isNext({ sn }: ReceivedChange, reader: string): boolean {
    const { lastSn } = this.#source;
    if (sn <= lastSn) return false;
    return reader === this.chosenReader || sn === lastSn + 1 || (lastSn === 0 && !offersHistory(this.writer.data.qos));
  }

  /** Whether a service's change is stored data that comes from nowhere else. */
  #isOnlyRelayed({ inline }: ReceivedChange): boolean {
    const { guid } = this.#source;
    if (!inline?.original || inline.original.sn === LIVELINESS_NOTICE || inline.status === UNREGISTERED) return false;
    const { writer } = inline.original;
    if (!this.sources.has(writer)) this.sources.set(writer, { guid, lastSn: 0 });
    return this.sources.get(writer)?.guid === guid;
  }
}
