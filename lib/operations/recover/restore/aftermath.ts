import type { Table } from "../../../aws/table.js";
import type { Inbox } from "../../../inbox/context.js";
import type { EventItem } from "../../../inbox/event-item.js";
import { replay } from "../../../inbox/interventions.js";
import { readLastSweep } from "../../../sweeper/last-sweep.js";
import { erasedIn, eraseItem } from "../../correct/erase/item.js";
import { requestErasure } from "../../correct/erase/request.js";
import type { JournalEntry } from "../../journal.js";
import type { Difference } from "./differences.js";
import { type Item, isRecord, kindNameOf } from "./kinds.js";

// An item that the old table has lost is back as the backup had it. This does to it again what was done since.

/** Far more than a backup can be torn by, or than two functions' clocks differ. */
const SLACK_MS = 600_000;
/** The least `eventRetentionDays`. */
const KEPT_MS = 33 * 86_400_000;

export class SinceBackup {
  readonly #events: Pick<EventItem, "id" | "processedAt">[] = [];
  readonly #erasedAccounts = new Set<string>();
  /** Those that named no account. The journal keeps no address, so a person has to repeat them. */
  readonly otherErasures: JournalEntry[] = [];
  readonly #sinceMs: number;

  constructor(sweptAt = 0) {
    this.#sinceMs = sweptAt - SLACK_MS;
  }

  /** Nothing writes the backup's last sweep before the table opens, so every run finds the same time. */
  static async of(restored: Table): Promise<SinceBackup> {
    return new SinceBackup((await readLastSweep(restored))?.at);
  }

  /** One that the backup shows unfinished has no time to expire at, and may have got one since. */
  hasExpired({ expiresAt, receivedAt }: Item, now: number): boolean {
    if (expiresAt !== undefined) return Number(expiresAt) * 1000 <= now;
    return Math.max(this.#sinceMs, Number(receivedAt)) + KEPT_MS <= now;
  }

  see(item: Item): void {
    const { id, outcome, erased, dismissedAt, processedAt, finishedAt, receivedAt, action, detail } = item;
    const [kind, isSince] = [kindNameOf(item), (time: unknown): boolean => Number(time) >= this.#sinceMs];
    if (kind === "event" && isSince(processedAt) && !erased && !dismissedAt && outcome !== "unmatched")
      this.#events.push({ id: `${id}`, processedAt: Number(processedAt) });
    if (kind === "erasure" && isSince(finishedAt ?? Infinity)) this.#erasedAccounts.add(`${id}`);
    if (kind !== "journal" || action !== "erase" || !isSince(receivedAt)) return;
    const [, account] = /^account ([^,]+)$/.exec(`${detail}`) ?? [];
    if (account === undefined) this.otherErasures.push(item as unknown as JournalEntry);
    else this.#erasedAccounts.add(account);
  }

  /** In their first order, so that each posting meets its own key. Returns how many. */
  async replayEvents(inbox: Inbox, turn: () => Promise<void>): Promise<number> {
    for (const { id } of this.#events.sort((a, b) => Number(a.processedAt) - Number(b.processedAt))) {
      await turn();
      await replay(inbox, id);
    }
    return this.#events.length;
  }

  async eraseAgain({ table, now }: Inbox, lost: readonly Difference[]): Promise<void> {
    for (const { old, standing } of lost) {
      const erased = old && standing === "altered" && erasedIn(old);
      if (erased) await eraseItem(table, erased);
    }
    for (const account of lost.length > 0 ? this.#erasedAccounts : []) await requestErasure(table, account, now());
  }
}

/** Those in which the backup's version may hold what an erasure has removed since. */
export function withPersonalData(damaged: readonly Difference[]): Difference[] {
  return damaged.filter((each) => each.backup && (isRecord(each) || ["event", "outbox"].includes(kindNameOf(each))));
}
