import { setTimeout as sleep } from "node:timers/promises";
import pMap, { pMapStop } from "p-map";
import type { Report } from "./context.js";
import { grouped } from "./phrases.js";

/** Await it before each step. Concurrent callers take turns, and a pause earns no burst. */
export function pacer(perSecond: number): () => Promise<void> {
  let nextTurnMs = 0;
  return async () => {
    const now = performance.now();
    const waitMs = Math.max(0, nextTurnMs - now);
    nextTurnMs = now + waitMs + 1000 / perSecond;
    if (waitMs > 0) await sleep(waitMs);
  };
}

/** One after another at that rate, saying how many are done. */
export async function* paced<Each>(
  all: readonly Each[],
  rate: number,
  verb = "",
  report?: Report,
): AsyncGenerator<Each> {
  const turn = pacer(rate);
  for (const [done, each] of all.entries()) {
    await turn();
    yield each;
    report?.(`${verb} ${grouped(done + 1)} of ${grouped(all.length)}`, done / all.length);
  }
}

/** Counts by name. The names may be users' text. */
export class Tally {
  readonly #counts = new Map<string, number>();

  add(name: string, count = 1): void {
    this.#counts.set(name, this.of(name) + count);
  }

  of(...names: readonly string[]): number {
    return names.reduce((sum, name) => sum + (this.#counts.get(name) ?? 0), 0);
  }

  get total(): number {
    return this.of(...this.#counts.keys());
  }

  /** The commonest first. */
  entries(): [string, number][] {
    return [...this.#counts].sort(([, a], [, b]) => b - a);
  }

  toJSON(): Record<string, number> {
    return Object.fromEntries(this.entries());
  }

  toString(): string {
    const parts = this.entries().map(([name, count]) => `${grouped(count)} ${name}`);
    return parts.join(", ") || "none";
  }
}

export const AT_ONCE = { concurrency: 8 };

/** A few at a time. After a failure it starts no more, and throws once those under way have ended. */
export async function inParallel<Each>(
  all: Iterable<Each> | AsyncIterable<Each>,
  work: (each: Each) => Promise<void>,
): Promise<void> {
  const failures: unknown[] = [];
  const start = (each: Each): unknown =>
    failures.length > 0 ? pMapStop : work(each).catch((error) => failures.push(error));
  await pMap(all, start, AT_ONCE);
  if (failures.length > 0) throw failures[0];
}

/** A sum over many accounts. It is its digits if a JavaScript number would round it. */
export type Exact = number | string;

export function exact(sum: bigint): Exact {
  return Number.isSafeInteger(Number(sum)) ? Number(sum) : `${sum}`;
}

/** In the order of their first members, and each in the order given. */
export function groupedBy<Each>(all: Iterable<Each>, keyOf: (each: Each) => string): Map<string, Each[]> {
  const groups = new Map<string, Each[]>();
  for (const each of all) {
    const group = groups.get(keyOf(each));
    if (group) group.push(each);
    else groups.set(keyOf(each), [each]);
  }
  return groups;
}

/** Reads one past the limit, and no further. */
export async function firstOf<Each>(all: AsyncIterable<Each>, limit: number): Promise<[found: Each[], more: boolean]> {
  const found: Each[] = [];
  for await (const each of all) {
    if (found.length === limit) return [found, true];
    found.push(each);
  }
  return [found, false];
}

export function tallyOf(names: Iterable<string>): Tally {
  const tally = new Tally();
  for (const name of names) tally.add(name);
  return tally;
}
