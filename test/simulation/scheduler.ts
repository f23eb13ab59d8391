import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";

// One thing happens at a time, on a simulated clock. After each step every worker runs on until it waits at a gate or
// on a timer, and both are entries of the agenda. So the seed alone decides what comes next.

export const START_MS = Date.UTC(2027, 0, 4);
export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];

export class Violation extends Error {
  constructor(check, detail) {
    super(`${check}: ${detail}`);
    Object.assign(this, { name: "Violation", check });
  }
}

/** Numbers from 0 up to 1, from a hash of the label and a count. */
export function seeded(label) {
  let [pool, used, round] = [Buffer.alloc(0), 0, 0];
  return () => {
    if (used === pool.length) {
      pool = crypto.createHash("shake128", { outputLength: 1024 }).update(`${label} ${round++}`).digest();
      used = 0;
    }
    used += 4;
    return pool.readUInt32BE(used - 4) / 2 ** 32;
  };
}

const untilAllWait = () => new Promise((resolve) => setImmediate(resolve));

export class Scheduler {
  steps = 0;
  /** The worker whose code is running. */
  worker = undefined;
  /** Each has `dueAt()` and `run()`: work that arises by itself, as a queue's does. */
  sources = [];
  trace = [];
  #agenda = new Set();
  #workers = 0;
  #failure = undefined;

  constructor(seed, skewMs = 0, startMs = START_MS) {
    this.now = startMs;
    this.startMs = startMs;
    this.skews = [0, skewMs, -skewMs];
    this.random = seeded(`schedule ${seed}`);
  }

  pick(list) {
    return list[Math.floor(this.random() * list.length)];
  }

  /** The time by the running worker's own clock. */
  localNow(worker = this.worker) {
    return this.now + (worker?.skewMs ?? 0);
  }

  note(text) {
    this.trace.push(`${((this.now - this.startMs) / SECOND).toFixed(3)} ${this.worker?.name ?? "-"} ${text}`);
  }

  /** An entry dies with its worker. */
  after(ms, run, worker = this.worker) {
    const entry = { at: this.now + ms, run, worker };
    this.#agenda.add(entry);
    return entry;
  }

  cancel(entry) {
    this.#agenda.delete(entry);
  }

  sleep(ms) {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** `ended` gets the result, or nothing if the worker threw or crashed. */
  spawn(role, work, ended = () => {}) {
    const worker = { name: `${role}#${++this.#workers}`, role, frozenUntil: 0, ended, startedAt: this.now };
    worker.skewMs = this.skews[1] && this.pick(this.skews);
    this.after(
      0,
      () =>
        void work(worker).then(
          (result) => this.#end(worker, result),
          (error) => this.#threw(worker, error),
        ),
      worker,
    );
  }

  #threw(worker, error) {
    if (error instanceof Violation || error instanceof TypeError || error instanceof ReferenceError) this.fail(error);
    this.note(`threw ${error.name}: ${error.message}`);
    this.#end(worker);
  }

  #end(worker, result) {
    const { ended } = worker;
    worker.ended = () => {};
    this.after(0, () => ended(result), null);
  }

  crash(worker) {
    worker.crashed = true;
    this.#end(worker);
  }

  /** Not thrown, since the product would catch it. */
  fail(error) {
    this.#failure ??= error;
  }

  /** Runs until nothing is left to do. */
  async run(maxSteps) {
    for (let step = 0; ; step++) {
      if (this.#failure) throw this.#failure;
      const next = this.#next();
      if (!next) return;
      if (step === maxSteps) throw new Violation("settles", `still busy after ${maxSteps} steps`);
      this.steps++;
      this.#agenda.delete(next);
      this.worker = next.worker;
      await next.run();
      await untilAllWait();
      this.worker = undefined;
    }
  }

  #next() {
    for (const entry of this.#agenda) if (entry.worker?.crashed) this.#agenda.delete(entry);
    const entries = [...this.#agenda, ...this.sources];
    const times = entries.map((entry) => entry.dueAt?.() ?? Math.max(entry.at, entry.worker?.frozenUntil ?? 0));
    const soonest = Math.min(...times);
    if (soonest === Infinity) return undefined;
    this.now = Math.max(this.now + Math.floor(this.random() * 8), Math.ceil(soonest));
    return this.pick(entries.filter((_, position) => times[position] <= this.now));
  }
}

/** Runs `work` with the clock, timers, randomness and `fetch` of this process replaced. */
export async function inSimulatedTime(scheduler, seed, fetch, work) {
  const random = seeded(`product ${seed}`);
  const bytes = (length) => Buffer.from(Array.from({ length }, () => random() * 256));
  const timeoutSignal = (ms) => {
    const controller = new AbortController();
    scheduler.after(ms, () => controller.abort());
    return controller.signal;
  };
  const replacements = [
    [Date, "now", () => scheduler.now],
    [Math, "random", random],
    [crypto, "randomBytes", bytes],
    [crypto, "randomUUID", () => bytes(16).toString("hex")],
    [timers, "setTimeout", (ms) => scheduler.sleep(ms)],
    [globalThis, "setTimeout", (run, ms = 0) => scheduler.after(ms, run)],
    [globalThis, "clearTimeout", (entry) => scheduler.cancel(entry)],
    [globalThis, "fetch", fetch],
    [AbortSignal, "timeout", timeoutSignal],
  ];
  const originals = replacements.map(([owner, name]) => [owner, name, owner[name]]);
  const install = (list) => {
    for (const [owner, name, value] of list) owner[name] = value;
    syncBuiltinESMExports();
  };
  install(replacements);
  try {
    return await work();
  } finally {
    install(originals);
  }
}
