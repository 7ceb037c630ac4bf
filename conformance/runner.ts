import { setImmediate } from "node:timers/promises";
import { realBackend } from "./backends/real-backend.js";
import { simulatedBackend } from "./backends/simulated-backend.js";
import type { Basis, Case } from "./harness/case.js";
import { CaseContext, type Transport } from "./harness/case-context.js";
import { Overrun, Violation } from "./harness/expect.js";

export interface Settings {
  readonly network: "simulated" | "real";
  readonly transport: Transport;
  /** The first of the `DOMAIN_COUNT` domain ids that a run uses. */
  readonly domain: number;
}

export interface Result {
  readonly subject: string;
  readonly rules: readonly string[];
  readonly basis: Basis;
  readonly title: string;
  readonly passed: boolean;
  readonly milliseconds: number;
  /** What went wrong. A second line gives the file and line of the case. */
  readonly failure?: string;
}

/** On the real network cases spend their time waiting, so many run at once, each on two domains of its own. */
const CONCURRENT_REAL_CASES = 16;
export const DOMAIN_COUNT = 2 * CONCURRENT_REAL_CASES;
/** Every wait in a case has its own limit. This one catches an operation that ignores its limit. */
const CASE_TIME_LIMIT_MS = 180_000;

/** Runs the cases, and gives the results in their order. An exception that nothing catches fails its case. */
export async function runCases(
  cases: readonly Case[],
  settings: Settings,
  onResult: (result: Result) => void = () => {},
): Promise<Result[]> {
  const results: Result[] = [];
  const running = new Set<CaseRun>();
  /** The exceptions that were thrown while several cases ran, each with those cases. */
  const strays: { error: unknown; suspects: Case[] }[] = [];
  const isSuspect = (entry: Case) => strays.some(({ suspects }) => suspects.includes(entry));
  /** The cases that took too long while they shared the event loop. */
  const delayed = new Set<Case>();
  const onUncaught = (error: unknown) => {
    if (running.size > 1) strays.push({ error, suspects: [...running].map(({ entry }) => entry) });
    else for (const run of running) run.abort(error);
  };
  const runCase = async (entry: Case, slot: number) => {
    const run = new CaseRun(entry, { ...settings, domain: settings.domain + 2 * slot });
    running.add(run);
    const result = await run.result().finally(() => running.delete(run));
    return { result, threw: run.isAborted, overran: run.hasOverrun };
  };
  const finish = (entry: Case, result: Result) => {
    results[cases.indexOf(entry)] = result;
    onResult(result);
  };
  const queue = cases.values();
  const runQueued = async (_: unknown, slot: number) => {
    for (const entry of queue) {
      const { result, overran } = await runCase(entry, slot);
      if (overran && settings.network === "real") delayed.add(entry);
      else if (!result.passed || !isSuspect(entry)) finish(entry, result);
    }
  };

  /** Each suspect and each delayed case runs again, alone. If no suspect throws then, the exception fails them all. */
  const runAlone = async () => {
    const again = new Map<Case, { result: Result; threw: boolean }>();
    for (const entry of cases) if (isSuspect(entry) || delayed.has(entry)) again.set(entry, await runCase(entry, 0));
    const untraced = strays.filter(({ suspects }) => !suspects.some((entry) => again.get(entry)?.threw));
    for (const [entry, { result }] of again) {
      if (results[cases.indexOf(entry)]) continue;
      const stray = result.passed && untraced.find(({ suspects }) => suspects.includes(entry));
      const failure = stray && `This case or one that ran beside it threw ${describe(stray.error)}`;
      finish(entry, failure ? { ...result, passed: false, failure } : result);
    }
  };

  process.on("uncaughtException", onUncaught).on("unhandledRejection", onUncaught);
  try {
    await Promise.all(Array.from({ length: settings.network === "real" ? CONCURRENT_REAL_CASES : 1 }, runQueued));
    await runAlone();
  } finally {
    process.off("uncaughtException", onUncaught).off("unhandledRejection", onUncaught);
  }
  return results;
}

/** One run of a case, on a network of its own. */
class CaseRun {
  isAborted = false;
  readonly #context: CaseContext;
  #onAbort = () => {};

  constructor(
    readonly entry: Case,
    { network, transport, domain }: Settings,
  ) {
    const backend =
      network === "real" ? realBackend(entry.backend, (error) => this.abort(error)) : simulatedBackend(entry.backend);
    this.#context = new CaseContext(backend, domain, transport);
  }

  /** Whether all that went wrong is that something took too long. */
  get hasOverrun(): boolean {
    const { errors } = this.#context;
    return errors.length === 1 && errors[0] instanceof Overrun;
  }

  /** Fails the case at once. After an exception, what the case is waiting for may never come. */
  abort(error: unknown): void {
    this.isAborted = true;
    this.#context.errors.push(error);
    this.#onAbort();
  }

  async result(): Promise<Result> {
    const start = performance.now();
    const context = this.#context;
    const { errors } = context;
    const { subject, rules, basis, title, run } = this.entry;
    const aborted = new Promise<void>((resolve) => {
      this.#onAbort = resolve;
    });
    const work = context.open().then(() => run(context));
    await withTimeLimit(Promise.race([work, aborted])).catch((error) => errors.push(error));
    await withTimeLimit(context.close()).catch((error) => errors.push(error));
    // Node reports an unhandled rejection only once the microtasks and ticks have run out.
    await setImmediate();
    const milliseconds = Math.round(performance.now() - start);
    const passed = errors.length === 0;
    return { subject, rules, basis, title, passed, milliseconds, ...(passed ? {} : { failure: describe(errors[0]) }) };
  }
}

function withTimeLimit(work: Promise<void>): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(new Violation(`No end after ${CASE_TIME_LIMIT_MS / 1000} s.`)),
      CASE_TIME_LIMIT_MS,
    );
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

function describe(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const message = error instanceof Violation ? error.message : String(error);
  const place = error.stack?.match(/conformance[\\/]cases[\\/][\w-]+\.[jt]s:\d+/)?.[0];
  return place ? `${message}\nat ${place}` : message;
}
