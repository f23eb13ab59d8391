import { setTimeout as sleep } from "node:timers/promises";
import { getItems, type Table } from "../aws/table.js";
import { type EventItem, eventKey } from "../inbox/event-item.js";
import { Tally } from "./bulk.js";
import { type Outcome, tableOf } from "./change.js";
import { reasonOf, resultOf } from "./phrases.js";

const POLL_MS = 200;
/** With no event finishing for this long, the rest are reported as queued. */
const PATIENCE_MS = 45_000;
const MAX_PENDING = 500;
const MAX_EXAMPLES = 10;
const TROUBLES = ["dead", "retrying", "waiting", "unmatched", "queued"];
const NOT_REACHED = "the consumer has not got to it yet";

export interface EventResult {
  readonly id: string;
  /** An outcome, a state or, if the consumer has not got to it, `queued`. */
  readonly result: string;
  readonly reason?: string;
}

/** Differs after each attempt, even one that ends in the state that it began in. */
function markOf({ state, dueAt, processedAt }: EventItem): string {
  return JSON.stringify([state, dueAt, processedAt]);
}

/** Follows queued events to the end of their next attempt, holding a bounded number at a time. */
export class EventFollower {
  readonly counts = new Tally();
  /** The first few that did not end well. */
  readonly troubled: EventResult[] = [];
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

  /** `before` is the event as it was, unless it is new. */
  async follow(id: string, before?: EventItem): Promise<void> {
    this.#earlierRuns.set(id, before?.processedAt ?? 0);
    this.#pending.set(id, before && markOf(before));
    if (this.#pending.size >= MAX_PENDING) await this.finish();
  }

  async finish(): Promise<void> {
    for (let lastNews = Date.now(); this.#pending.size > 0 && Date.now() - lastNews < this.#patienceMs; ) {
      await sleep(POLL_MS);
      for (const event of await getItems<EventItem>(this.#table, [...this.#pending.keys()].map(eventKey))) {
        const { id, state } = event;
        if (state === "received" || state === "processing" || markOf(event) === this.#pending.get(id)) continue;
        this.#record({ id, result: resultOf(event), reason: reasonOf(event) });
        if (event.account !== undefined) this.accounts.add(event.account);
        lastNews = Date.now();
      }
    }
    // A consumer that has stopped is not waited for a second time.
    if (this.#pending.size > 0) this.#patienceMs = 0;
    for (const id of this.#pending.keys()) this.#record({ id, result: "queued", reason: NOT_REACHED });
  }

  /** Whether an entry of this event and time is from the attempt that was followed. */
  hasPosted(eventId: string | undefined, createdAt: number): boolean {
    return createdAt > (this.#earlierRuns.get(eventId) ?? Infinity);
  }

  /** How many failed, wait for a fact, match nothing, or were not reached. */
  get troubles(): number {
    return this.counts.of(...TROUBLES);
  }

  /** How they ended, as part of a change's result. */
  get outcome(): Pick<Outcome, "tables" | "next" | "ending"> {
    const rows = this.troubled.map(({ id, result, reason = "" }) => [{ id }, result, reason]);
    return {
      tables: tableOf(["Event", "Result", "Why"], rows),
      next: this.troubled.slice(0, 1).map(({ id }) => ({ action: "show", id, why: "See what holds it up:" })),
      ending: this.troubles > 0 && "problems",
    };
  }

  #record(result: EventResult): void {
    this.#pending.delete(result.id);
    this.counts.add(result.result);
    if (result.reason !== undefined && this.troubled.length < MAX_EXAMPLES) this.troubled.push(result);
  }
}
