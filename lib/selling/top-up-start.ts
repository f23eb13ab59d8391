import type { Worker } from "../apply/context.js";
import { digest, joinKey } from "../aws/keys.js";
import { enqueue } from "../aws/queue.js";
import { errorFields } from "../aws/telemetry.js";
import { monthAt } from "../billing/calendar.js";
import { sumOf, type Wallet } from "../credits/wallet.js";
import type { StoredAccount } from "../ledger/account-item.js";
import { topUpKey } from "../ledger/keys.js";
import type { AfterSpending } from "../ledger/request-keys.js";
import { isWatched, type TopUp, topUpAttributes, usedIn } from "../ledger/top-ups.js";
import type { Beside } from "../ledger/wallet-writes.js";
import type { Dispatcher } from "../outbox/context.js";
import { newRow, type OutboxRow, rowWrite } from "../outbox/rows.js";
import { TOP_UP } from "../outbox/targets.js";

/** What the API and the dispatcher have in common. */
export type Shop = Pick<Dispatcher, "table" | "settings" | "now" | "outboxQueue" | "telemetry"> &
  Pick<Worker, "stripe">;

export interface TopUpJob {
  readonly account: string;
  readonly id: string;
}

export function monthOf({ now, settings }: Shop): string {
  return monthAt(Math.floor(now() / 1000), settings.timeZone ?? "UTC").name;
}

export function isAllowed(shop: Shop, topUp: TopUp): boolean {
  return topUp.state === "on" && usedIn(topUp, monthOf(shop)) < topUp.monthlyLimit;
}

/** Held credits still count, since their hold may be released. */
export function isShort({ balances, holds }: Wallet, { unit, below }: TopUp, refused = -Infinity): boolean {
  const balance = balances.get(unit) ?? 0;
  return balance < refused || balance + sumOf(holds, unit) < below;
}

/** For a transaction that raises the account's revision, which so gives each row a key of its own. */
export function jobRow(shop: Shop, { id: account, revision }: StoredAccount, id: string): OutboxRow {
  const body = JSON.stringify({ account, id } satisfies TopUpJob);
  return newRow(shop.settings, { ...TOP_UP, key: topUpKey(id, revision), type: "top_up", body }, shop.now());
}

/** Stores these rows with an account's change, and then queues them. */
export function sending({ outboxQueue, telemetry }: Shop, rows: readonly OutboxRow[]): Beside {
  const committed = async (): Promise<void> => {
    await Promise.all(rows.map((row) => enqueue(outboxQueue, row))).catch((error: unknown) =>
      telemetry.log("warn", "left to the sweeper", { ...errorFields(error) }),
    );
  };
  return { writes: rows.map(rowWrite), committed };
}

/** Begins a top-up in the transaction of the spend, capture or refusal that calls for one. */
export function topUpIfShort(shop: Shop): AfterSpending {
  return (stored, wallet, demands) => {
    const { topUp } = stored;
    if (!isWatched(topUp) || !isAllowed(shop, topUp)) return undefined;
    const demand = demands.find(({ unit, refused }) => unit === topUp.unit && isShort(wallet, topUp, refused));
    if (!demand) return undefined;
    const id = `topup_${digest(joinKey(stored.id, `${stored.revision}`, `${shop.now()}`))}`;
    const set = topUpAttributes({ ...topUp, flights: [{ id, refused: demand.refused }] });
    return { set, ...sending(shop, [jobRow(shop, stored, id)]) };
  };
}
