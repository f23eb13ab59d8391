import type { Key } from "../../../aws/keys.js";
import type { Table } from "../../../aws/table.js";
import type { Inbox } from "../../../inbox/context.js";
import type { EventItem } from "../../../inbox/event-item.js";
import { replay } from "../../../inbox/interventions.js";
import { readLastSweep } from "../../../sweeper/last-sweep.js";
import { paced } from "../../bulk.js";
import { type Erasable, erasedIn, eraseItem } from "../../correct/erase/item.js";
import { requestErasure } from "../../correct/erase/request.js";
import type { JournalEntry } from "../../journal.js";
import { type Item, isRecord, kindNameOf } from "./kinds.js";

// An item that the old table has lost is back as the backup had it. This does to it again what was done since.

/** Far more than a backup can be torn by, or than two functions' clocks differ. */
const SLACK_MS = 600_000;
/** The least `eventRetentionDays`. */
const KEPT_MS = 33 * 86_400_000;

export class SinceBackup {
  readonly #events: Pick<EventItem, "id" | "processedAt">[] = [];
  readonly #erasedAccounts = new Set<string>();
  readonly #erasedItems: Erasable[] = [];
  readonly #otherErasures: JournalEntry[] = [];
  readonly #sinceMs: number;
  readonly #now: number;

  constructor(sinceMs: number, now: number) {
    [this.#sinceMs, this.#now] = [sinceMs, now];
  }

  /** Nothing writes the backup's last sweep before the table opens, so every run finds the same time. */
  static async of(restored: Table, now: number): Promise<SinceBackup> {
    return new SinceBackup(((await readLastSweep(restored))?.at ?? 0) - SLACK_MS, now);
  }

  /** One that the backup shows unfinished has no time to expire at, and may have got one since. */
  hasExpired({ expiresAt, receivedAt }: Item): boolean {
    if (expiresAt !== undefined) return Number(expiresAt) * 1000 <= this.#now;
    return Math.max(this.#sinceMs, Number(receivedAt)) + KEPT_MS <= this.#now;
  }

  see(item: Item): void {
    const { id, outcome, erased, dismissedAt, processedAt, finishedAt, receivedAt, action, account } = item;
    const [kind, isSince] = [kindNameOf(item), (time: unknown): boolean => Number(time) >= this.#sinceMs];
    if (kind === "event" && isSince(processedAt) && !erased && !dismissedAt && outcome !== "unmatched")
      this.#events.push({ id: `${id}`, processedAt: Number(processedAt) });
    if (kind === "erasure" && isSince(finishedAt ?? Infinity)) this.#erasedAccounts.add(`${id}`);
    if (kind !== "journal" || action !== "erase" || !isSince(receivedAt)) return;
    if (typeof account === "string") this.#erasedAccounts.add(account);
    else this.#otherErasures.push(item as unknown as JournalEntry);
  }

  /** The backup's version of this one will stand, and may hold what has been erased from this. */
  seeAltered(item: Item): void {
    const erased = erasedIn(item);
    if (erased) this.#erasedItems.push(erased);
  }

  /** In their first order, so that each posting meets its own key. Returns how many. */
  async replayEvents(inbox: Inbox, rate: number): Promise<number> {
    const inOrder = this.#events.sort((a, b) => Number(a.processedAt) - Number(b.processedAt));
    for await (const { id } of paced(inOrder, rate)) await replay(inbox, id);
    return inOrder.length;
  }

  /** Returns the erasures that named no account. The journal keeps no address, so a person has to repeat them. */
  async eraseAgain({ table, now }: Inbox, kept: readonly Key[]): Promise<JournalEntry[]> {
    // Only where the backup's version is kept can anything have come back.
    if (!kept.some((each) => isRecord(each) || ["event", "outbox"].includes(kindNameOf(each)))) return [];
    for (const item of this.#erasedItems) await eraseItem(table, item);
    for (const account of this.#erasedAccounts) await requestErasure(table, account, now());
    return this.#otherErasures;
  }
}
