import type { BorrowedMemory } from "../../base/borrowed-memory.js";
import type { HeapEntry } from "../../base/collections/heap.js";
import type { InstanceHandle_t } from "../../base/handles.js";
import type { Time_t } from "../../base/time.js";
import type { InstanceKey, PayloadFormat } from "../../cdr/payload-codec.js";
import type { SampleMetadata } from "../../rtps/messages/sample-metadata.js";
import type { MonitoredInstance } from "../deadline-monitor.js";
import { ALIVE_INSTANCE_STATE, type InstanceStateKind, NEW_VIEW_STATE, type ViewStateKind } from "./states.js";

/** What a reader's history needs to know of a writer. */
export class WriterInfo {
  /** Its OWNERSHIP_STRENGTH. */
  strength = 0;
  /** Its offered DEADLINE, in milliseconds. */
  deadlinePeriod = Infinity;
  /**
   * Whether its timestamps go back when its clock is set back. A `dcps` writer's do not, unless the user gives them.
   */
  followsClockSteps = false;
  /** When it was matched. This is set once its history has arrived, as all that follows was written after that time. */
  writesSince = -Infinity;
  /** How its samples are read again. Undefined for the reader's own codec. */
  format: PayloadFormat<unknown, unknown> | undefined;
  /** The instances that it is registered for. */
  readonly instances = new Set<ReaderInstance>();

  constructor(
    readonly handle: InstanceHandle_t,
    readonly guid: string,
    /** True for a writer that is not matched, and whose changes come only from a durability service. */
    readonly isAbsent = false,
  ) {}
}

/** The `status` of the sample without data that reports an instance alive again with its writer. It is never sent. */
export const REVIVED = 0x100;

/** A change on its way into a reader's history. Once it is accepted, the same object is the history's record of it. */
export interface CachedSample {
  readonly writer: WriterInfo;
  readonly id: InstanceKey;
  /** `DISPOSED` and `UNREGISTERED` bits, `REVIVED`, or 0 for a sample. */
  readonly status: number;
  /** The sample, or at least its key members. Once cached, it is dropped if `bytes` can give it again. */
  data: unknown;
  /** The source timestamp. */
  readonly sec: number;
  readonly nanosec: number;
  /** The reception timestamp, which the changes of one turn share. */
  readonly receivedAt: Time_t;
  /** Its original writer's number for it. 0 for a change that no writer has sent. */
  sn: number;
  metadata: SampleMetadata | undefined;
  /**
   * From `start` to `end`, the serialized sample, from which `read` makes its copies. A string is Latin-1. It is
   * undefined for a sample that was never serialized, such as one of a built-in topic.
   */
  bytes: Buffer | string | undefined;
  start: number;
  end: number;
  /** Set if `bytes` are borrowed. The history holds this for as long as it has those bytes. */
  memory: BorrowedMemory | undefined;
  /** Whether `data` has views of `bytes`. */
  isInPlace: boolean;
  /** Defined only while the sample is in the history. */
  instance: ReaderInstance | undefined;
  isRead: boolean;
  /** The instance's `disposed_generation_count` and `no_writers_generation_count` when the sample was stored. */
  disposedGeneration: number;
  noWritersGeneration: number;
  /** Orders samples across the readers of a subscriber. */
  serial: number;
  /** Its neighbours in order of arrival: among all samples, and among those of its instance. */
  older: CachedSample | undefined;
  newer: CachedSample | undefined;
  olderOfInstance: CachedSample | undefined;
  newerOfInstance: CachedSample | undefined;
  expiry: HeapEntry<CachedSample> | undefined;
}

/** Returns an object literal, which V8 allocates inline. A class of this size would cost two calls for each sample. */
export function newCachedSample(
  writer: WriterInfo,
  id: InstanceKey,
  status: number,
  data: unknown,
  time: Time_t,
  receivedAt = time,
): CachedSample {
  return {
    writer,
    id,
    status,
    data,
    sec: time.sec,
    nanosec: time.nanosec,
    receivedAt,
    sn: 0,
    metadata: undefined,
    bytes: undefined,
    start: 0,
    end: 0,
    memory: undefined,
    isInPlace: false,
    instance: undefined,
    isRead: false,
    disposedGeneration: 0,
    noWritersGeneration: 0,
    serial: 0,
    older: undefined,
    newer: undefined,
    olderOfInstance: undefined,
    newerOfInstance: undefined,
    expiry: undefined,
  };
}

/** A writer that has written an instance and not unregistered it, and when it last wrote it. */
export interface Registration {
  readonly writer: WriterInfo;
  writtenAt: number;
}

/** What is kept of a `Registration` while its writer is not alive. It must not hold on to a writer that has gone. */
export interface LapsedRegistration {
  readonly guid: string;
  readonly writtenAt: number;
}

/** An instance in a reader's history, with its `instance_state` and `view_state` (DDS 1.4 §2.2.2.5.1). */
export class ReaderInstance implements MonitoredInstance {
  /** True unless it is among the reader's `ReaderInstances`. See `HiddenInstances`. */
  isHidden = true;
  state: InstanceStateKind = ALIVE_INSTANCE_STATE;
  view: ViewStateKind = NEW_VIEW_STATE;
  disposedGeneration = 0;
  noWritersGeneration = 0;
  /** Its live writers. */
  registrations: Registration[] = [];
  /** Its writers that are not alive and may return, if it has any. See `LapsedRegistrations`. */
  lapsed: LapsedRegistration[] | undefined;
  /** The ends of the list of its samples. */
  oldest: CachedSample | undefined;
  newest: CachedSample | undefined;
  readCount = 0;
  unreadCount = 0;
  /** How many of its cached samples carry data. */
  sampleCount = 0;
  renewedAt = 0;
  deadline: HeapEntry<MonitoredInstance> | undefined;
  /** When it last stopped being alive. */
  endedAt = 0;
  /** Its entry in the schedule of READER_DATA_LIFECYCLE. */
  purge: HeapEntry<ReaderInstance> | undefined;
  /** For BY_SOURCE_TIMESTAMP: the newest change accepted. */
  latest: { sec: number; nanosec: number; guid: string; receivedAt?: number } | undefined;
  /** For TIME_BASED_FILTER: when a sample was last stored. */
  storedAt = -Infinity;
  /** For TIME_BASED_FILTER: the newest sample that came too soon. It is stored when the separation has passed. */
  timeFiltered: { cached: CachedSample; expiresAt: number; readonly slot: HeapEntry<ReaderInstance> } | undefined;
  /** Scratch space for one read or take: how many of its selected samples are not yet in the result. */
  selected = 0;
  /** The index in the result of the next of those samples. */
  position = 0;
  /** The generation of the newest of those samples, from which `generation_rank` is counted. */
  selectedGeneration = 0;

  constructor(
    /** It is new each time that the instance stops being hidden, and HANDLE_NIL before the first. */
    public handle: InstanceHandle_t,
    readonly id: InstanceKey,
    /** The key members. */
    readonly key: unknown,
  ) {}
}
