import { setTimeout as sleep } from "node:timers/promises";
import { getItems, type Table } from "../aws/table.js";
import { type EventItem, eventKey } from "../inbox/event-item.js";
import { Tally } from "./bulk.js";
import { reasonOf, resultOf } from "./phrases.js";

const MAX_PAUSE_MS = 200;
/** With no event finishing for this long, the rest are reported as queued. */
const PATIENCE_MS = 45_000;
const MAX_PENDING = 500;
const MAX_EXAMPLES = 10;

/** Differs after each attempt, even one that ends in the state that it began in. */
function markOf({ state, dueAt, processedAt }: EventItem): string {
  return JSON.stringify([state, dueAt, processedAt]);
}

/** Follows queued events to the end of their next attempt, holding a bounded number at a time. */
export class EventFollower {
  /** By outcome, by state or, if the consumer has not got to them, as `queued`. */
  readonly counts = new Tally();
  /** The first few that did not end well. */
  readonly troubled: { id: string; result: string; reason: string }[] = [];
  /** Whose they turned out to be. */
  readonly accounts = new Set<string>();
  /** Of each that was followed: when an earlier run of it ended, if one did. */
  readonly #earlierRuns = new Map<string | undefined, number>();
  readonly #pending = new Map<string, string | undefined>();
  readonly #table: Table;
  #patienceMs: number;

  constructor(table: Table, patienceMs = PATIENCE_MS) {
    this.#table = table;
    this.#patienceMs = patienceMs;
  }

  /** The id of a new event, or a stored one as it was before it was queued again. */
  async follow(event: string | EventItem): Promise<void> {
    const [id, before] = typeof event === "string" ? [event] : [event.id, event];
    this.#earlierRuns.set(id, before?.processedAt ?? 0);
    this.#pending.set(id, before && markOf(before));
    if (this.#pending.size >= MAX_PENDING) await this.finish();
  }

  async finish(): Promise<void> {
    let lastNews = Date.now();
    for (let pauseMs = 5; this.#pending.size > 0 && Date.now() - lastNews < this.#patienceMs; pauseMs *= 2) {
      await sleep(Math.min(pauseMs, MAX_PAUSE_MS));
      for (const event of await getItems<EventItem>(this.#table, [...this.#pending.keys()].map(eventKey))) {
        const { id, state } = event;
        if (state === "received" || state === "processing" || markOf(event) === this.#pending.get(id)) continue;
        this.#record(id, resultOf(event), reasonOf(event));
        if (event.account !== undefined) this.accounts.add(event.account);
        lastNews = Date.now();
      }
    }
    // A consumer that has stopped is not waited for a second time.
    if (this.#pending.size > 0) this.#patienceMs = 0;
    for (const id of this.#pending.keys()) this.#record(id, "queued", "the consumer has not got to it yet");
  }

  /** Whether an entry of this event and time is from the attempt that was followed. */
  hasPosted(eventId: string | undefined, createdAt: number): boolean {
    return createdAt > (this.#earlierRuns.get(eventId) ?? Infinity);
  }

  /** How many failed, wait for a fact, match nothing, or were not reached. */
  get troubles(): number {
    return this.counts.of("dead", "retrying", "waiting", "unmatched", "queued");
  }

  #record(id: string, result: string, reason: string | undefined): void {
    this.#pending.delete(id);
    this.counts.add(result);
    if (reason !== undefined && this.troubled.length < MAX_EXAMPLES) this.troubled.push({ id, result, reason });
  }
}
