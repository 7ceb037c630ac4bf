import { createHash } from "node:crypto";
import { toMilliseconds } from "../../base/time.js";
import type { InstanceKey } from "../../cdr/payload-codec.js";
import {
  ALIVE_INSTANCE_STATE,
  NOT_ALIVE_DISPOSED_INSTANCE_STATE,
  type Sample,
  type SampleInfo,
  type TypeSupport,
} from "../../index.js";
import type { InstanceView } from "./protocol.js";
import { formatSample } from "./sample-text.js";

const MAX_INSTANCES = 500;
const ID_LENGTH = 12;

export interface Instance {
  /** This and `key` are computed on first use, since most instances of a busy topic are never shown. */
  readonly id: () => string;
  readonly key: () => string;
  state: InstanceView["state"];
  samples: number;
  time: number;
}

function stateOf({ instance_state }: SampleInfo): InstanceView["state"] {
  if (instance_state === ALIVE_INSTANCE_STATE) return "alive";
  return instance_state === NOT_ALIVE_DISPOSED_INSTANCE_STATE ? "disposed" : "no writers";
}

/** The first instances of a topic, and their states. When it is full, one that has ended makes room for a live one. */
export class InstanceTable {
  /** Whether some instance has been left out. */
  isPartial = false;
  /** By the codec's `instanceKey`, since each of the observer's readers has handles of its own. */
  readonly #instances = new Map<InstanceKey, Instance>();
  readonly #ended = new Set<InstanceKey>();

  constructor(private readonly type: TypeSupport) {}

  has(instanceKey: InstanceKey): boolean {
    return this.#instances.has(instanceKey);
  }

  of(data: object): Instance | undefined {
    return this.#instances.get(this.type.codec.instanceKey(data));
  }

  /** Gives undefined if there is no room for the sample's instance. */
  add({ data, key, info }: Sample<object>): Instance | undefined {
    const state = stateOf(info);
    const instanceKey = this.type.codec.instanceKey(data ?? key);
    const instance = this.#instances.get(instanceKey) ?? this.#create(instanceKey, data ?? key, state);
    if (!instance) return undefined;
    if (state !== "alive") this.#ended.add(instanceKey);
    else if (instance.state !== "alive") this.#ended.delete(instanceKey);
    instance.state = state;
    instance.time = toMilliseconds(info.reception_timestamp);
    if (data) instance.samples++;
    return instance;
  }

  view(): InstanceView[] {
    return Array.from(this.#instances.values(), ({ id, key, ...rest }) => ({ id: id(), key: key(), ...rest }));
  }

  #create(instanceKey: InstanceKey, data: object, state: InstanceView["state"]): Instance | undefined {
    if (this.#instances.size >= MAX_INSTANCES) {
      this.isPartial = true;
      const [oldest] = this.#ended;
      if (oldest === undefined || state !== "alive") return undefined;
      this.#ended.delete(oldest);
      this.#instances.delete(oldest);
    }
    const { codec, model } = this.type;
    const members = codec.copyKey(data);
    let text = codec.keyed ? undefined : "";
    const key = () => (text ??= formatSample(model, members));
    let hash: string | undefined;
    const id = () => (hash ??= createHash("sha256").update(String(instanceKey)).digest("hex").slice(0, ID_LENGTH));
    const instance: Instance = { id, key, state: "alive", samples: 0, time: 0 };
    this.#instances.set(instanceKey, instance);
    return instance;
  }
}
