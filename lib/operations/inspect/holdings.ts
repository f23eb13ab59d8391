import type { Table } from "../../aws/table.js";
import { giveFreeMonth } from "../../credits/free-month.js";
import type { Grant } from "../../credits/grant.js";
import { inTurn } from "../../credits/passes.js";
import { monthsIn } from "../../credits/summary.js";
import { addTo, type Wallet } from "../../credits/wallet.js";
import { idsOf, readOwnAccount } from "../../ledger/account-item.js";
import type { StoredEntry } from "../../ledger/entries.js";
import { freeMonthOf } from "../../ledger/free-plan.js";
import { tryOnAccount } from "../../ledger/preview.js";
import { entitlementsAt, readPartitions, subscribedUntil } from "../../ledger/subscriptions.js";
import type { TopUp } from "../../ledger/top-ups.js";
import { entryOfMovement } from "../../ledger/wallet-writes.js";
import { readRules } from "../../sweeper/deployed-rules.js";
import { spaced } from "../phrases.js";

// What lies behind an account's balances and entitlements. Nothing here writes, so a policy that only reads is enough.

export interface Entry extends StoredEntry {
  /** It counts already, and has yet to be posted. */
  readonly isDue?: true;
}

/** One way in which an account has an entitlement. */
export interface AccessSource {
  readonly name: string;
  readonly source: "Bought" | "A subscription" | "A pass" | "The free plan" | "Given by hand";
  readonly until?: number;
  readonly by?: string;
}

function topUpText({ state, sku, unit, below, monthlyLimit, pausedFor }: TopUp): string | undefined {
  if (state === "paused") return `Automatic top-ups are paused: ${spaced(pausedFor ?? "the last one failed")}.`;
  if (state === "off") return undefined;
  return `It buys ${sku} by itself below ${below} ${unit}, at most ${monthlyLimit} a month.`;
}

/** A product's later passes follow its first, so the last of them says when it ends. */
function passesIn({ passes }: Wallet, now: number): AccessSource[] {
  const running = inTurn(passes).filter(({ lasts, end }) => lasts && end > now);
  const ends = new Map(running.flatMap(({ entitlements, end }) => entitlements.map((name) => [name, end])));
  return [...ends].map(([name, until]) => ({ name, source: "A pass", until }));
}

export interface Holdings {
  readonly account: string;
  readonly at: number;
  /** How many have been posted. */
  readonly entryCount: number;
  readonly balances: Map<string, number>;
  /** Oldest first. */
  readonly due: Entry[];
  readonly holds: Omit<Wallet["holds"][number], "parts">[];
  /** Those that are paid for and still to come. */
  readonly months: Required<Pick<Grant, "amount" | "unit" | "usableAt">>[];
  readonly access: AccessSource[];
  readonly topUps: string | undefined;
}

/** Of this very id, which holds nothing once it has been merged into another. */
export async function readHoldings(table: Table, account: string, now: number): Promise<Holdings> {
  const [rules, own] = await Promise.all([readRules(table), readOwnAccount(table, account)]);
  const partitions = await readPartitions(table, idsOf(own));
  const rows = partitions.flatMap((each) => each.rows);
  const sources = new Map<string, number>();
  for (const [name, count] of partitions.flatMap(({ stored }) => [...stored.sources])) addTo(sources, name, count);
  const freePlan = subscribedUntil(rows) <= now && own.mergedInto === undefined ? rules : undefined;
  const month = freePlan && freeMonthOf(freePlan, now);
  const from = (source: AccessSource["source"], names: readonly string[] = []): AccessSource[] =>
    [...new Set(names)].map((name) => ({ name, source }));

  return tryOnAccount(table, await readOwnAccount(table, account), now, (wallet, { entryCount, topUp }) => {
    if (month) giveFreeMonth(wallet, month);
    return {
      account,
      at: now,
      entryCount,
      balances: wallet.balances,
      due: wallet.movements.map(
        (each): Entry => ({
          ...entryOfMovement(account, each),
          sk: `~${each.serial}`,
          createdAt: each.at,
          isDue: true,
        }),
      ),
      holds: wallet.holds.map(({ parts: _, ...hold }) => hold),
      months: monthsIn(wallet),
      access: [
        // What outlasts every subscription was bought once.
        ...from("Bought", entitlementsAt(sources, rows, Infinity)),
        ...from("A subscription", entitlementsAt(new Map(), rows, now, rules?.catalog)),
        ...passesIn(wallet, now),
        ...from("The free plan", freePlan?.free?.entitlements),
        ...wallet.gifts.map(({ name, until, by }): AccessSource => ({ name, source: "Given by hand", until, by })),
      ],
      topUps: topUp && topUpText(topUp),
    };
  });
}
