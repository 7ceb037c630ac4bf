import type { Clock } from "./clock.js";
import { Heap, type HeapEntry } from "./collections/heap.js";
import { type Task, TaskQueue } from "./task-queue.js";
import type { Time_t } from "./time.js";

/** How long a loop of awaited writes may run before the event loop must get to sockets and timers. */
const SLICE_MS = 2;
/** How many units of work pass between two looks at the clock. */
const WORK_PER_CHECK = 64;
/** Virtual time stands still while code runs, so a slice is bounded in work too. */
const MAX_CHECKS_PER_SLICE = 128;

/**
 * Runs one participant's work in turns. A turn handles a received message, the timers that are due, or what API calls
 * have left to do. It then runs the queued tasks, which call listeners, and sends last of all, so that everything which
 * the turn produced can share messages.
 */
export class Reactor {
  /** When the current turn began. Outside a turn, ask the clock. */
  now: number;
  readonly #timers = new Heap<Task>();
  readonly #tasks = new TaskQueue();
  readonly #sends = new TaskQueue();
  #turnIsComing = false;
  #stopped = false;
  #alarmAt = Infinity;
  #cancelAlarm: Task | undefined;
  #slice: { endsAt: number; checks: number; nextTurn: Promise<void> } | undefined;
  #work = 0;
  #timestamp: Time_t | undefined;
  #timestampedAt = 0;

  constructor(readonly clock: Clock) {
    this.now = clock.now();
  }

  /** The time of day at `now`. All callers in one turn get the same object. */
  get timestamp(): Readonly<Time_t> {
    if (this.#timestamp && this.#timestampedAt === this.now) return this.#timestamp;
    this.#timestampedAt = this.now;
    this.#timestamp = this.clock.timestamp(this.now);
    return this.#timestamp;
  }

  /** Runs `work`, and then every task and send that is queued. */
  turn(work?: Task): void {
    if (this.#stopped) return;
    this.now = this.clock.now();
    this.#turnIsComing = true;
    try {
      work?.();
      while (!this.#tasks.isEmpty || !this.#sends.isEmpty) {
        this.#tasks.runAll();
        this.#sends.runAll();
      }
    } finally {
      this.#turnIsComing = false;
    }
  }

  /** Runs `task` at the end of a turn, when no state is half changed. It runs once, however often it is asked for. */
  soon(task: Task): void {
    this.#tasks.add(task);
    this.#expectTurn();
  }

  /** Runs `send` once, after the turn's tasks. */
  sendSoon(send: Task): void {
    this.#sends.add(send);
    this.#expectTurn();
  }

  /** Sends now what would have waited for the end of the turn. */
  sendNow(): void {
    this.now = this.clock.now();
    this.#sends.runAll();
  }

  /** Counts work done. Returns a promise for the caller to await if the event loop has been kept for too long. */
  pace(work: number): Promise<void> | undefined {
    this.#work += work;
    if (this.#work < WORK_PER_CHECK) return undefined;
    this.#work = 0;
    const now = this.clock.now();
    this.#slice ??= { endsAt: now + SLICE_MS, checks: 0, nextTurn: this.clock.nextTurn().then(this.#endSlice) };
    const isSpent = now >= this.#slice.endsAt || ++this.#slice.checks >= MAX_CHECKS_PER_SLICE;
    return isSpent ? this.#slice.nextTurn : undefined;
  }

  setTimer(timer: HeapEntry<Task>, at: number): void {
    if (at === Infinity) this.#timers.remove(timer);
    else this.#timers.place(timer, at);
    this.#setAlarm();
  }

  stop(): void {
    this.#stopped = true;
    this.#cancelAlarm?.();
    this.#tasks.clear();
    this.#sends.clear();
  }

  #expectTurn(): void {
    if (this.#turnIsComing) return;
    this.#turnIsComing = true;
    this.clock.defer(this.#emptyTurn);
  }

  /**
   * Sets the clock's alarm for the first timer. One that is too early is left: an idle turn costs less than moving it.
   */
  #setAlarm(): void {
    const at = this.#timers.first?.at ?? Infinity;
    if (at >= this.#alarmAt || this.#stopped) return;
    this.#cancelAlarm?.();
    this.#alarmAt = at;
    this.#cancelAlarm = this.clock.setAlarm(at, () => this.turn(this.#runTimers));
  }

  readonly #runTimers = () => {
    try {
      for (let due = this.#timers.takeUpTo(this.now); due; due = this.#timers.takeUpTo(this.now)) due();
    } finally {
      this.#alarmAt = Infinity;
      this.#setAlarm();
    }
  };

  readonly #emptyTurn = () => this.turn();

  readonly #endSlice = () => {
    this.#slice = undefined;
  };
}
