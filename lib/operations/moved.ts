import pMap from "p-map";
import { sum } from "../billing/money.js";
import { sumOf, toComeOf } from "../credits/wallet.js";
import type { Account } from "../ledger/accounts.js";
import { allEntries, type LedgerEntry } from "../ledger/entries.js";
import { tryOnAccount } from "../ledger/preview.js";
import { entryOfMovement } from "../ledger/wallet-writes.js";
import { balanceText, changeText } from "./balance-text.js";
import { type Cell, type Outcome, tableOf, those } from "./change.js";
import type { NextStep, OperatorContext, Report } from "./context.js";
import type { AccountPreview } from "./correct/preview-accounts.js";
import { EventFollower } from "./follower.js";
import { adviceOn } from "./inspect/trail/advice.js";
import { trailOf } from "./inspect/trail/trail.js";
import { iso } from "./phrases.js";
import { accountAt } from "./rules.js";

// What an operator's events really did, read back from the ledger.

/** Entries are dated by the consumer's clock, which may be behind this machine's. */
const CLOCK_SKEW_MS = 5 * 60_000;
/** What a commit makes expire bears its time, or that of an account whose clock is a little ahead. */
const AT_ONCE_MS = 5000;
const ACCOUNTS_AT_ONCE = 8;

type Dated = LedgerEntry & { readonly createdAt: number };

/** The entries of these events, and those of the expiries and months that they set off, stored yet or not. */
async function postedTo({ table, inbox }: OperatorContext, follower: EventFollower, id: string, startedAt: number) {
  const { movements, grants } = await tryOnAccount(table, id, inbox.now(), (wallet) => wallet);
  const since = new Map<string, Dated>();
  for (const movement of movements) {
    const entry = { ...entryOfMovement(id, movement), createdAt: movement.at };
    since.set(entry.key, entry);
  }
  for await (const entry of allEntries(table, id, startedAt - CLOCK_SKEW_MS)) {
    if ((entry.eventId ?? entry.grantId) !== undefined) since.set(entry.key, entry);
  }
  const own = [...since.values()].filter(({ eventId, createdAt }) => follower.hasPosted(eventId, createdAt));
  const setOff = [...since.values()].filter(
    ({ grantId, createdAt }) =>
      grantId !== undefined &&
      own.some((each) => createdAt >= each.createdAt && createdAt < each.createdAt + AT_ONCE_MS),
  );
  const toCome = [...grants.values()].map((grant) => ({ unit: grant.unit, amount: toComeOf(grant) }));
  return { entries: [...own, ...setOff], toCome };
}

/** What the followed events have done since `startedAt`, to their own accounts and to those that the plan showed. */
export async function movedBy(
  context: OperatorContext,
  follower: EventFollower,
  planned: readonly AccountPreview[],
  startedAt: number,
  others: readonly string[] = [],
) {
  const plans = new Map(planned.map((each) => [each.account, each]));
  const seen = new Set<string>();
  const ofAccount = async (named: string): Promise<{ entries: LedgerEntry[]; rows: Cell[][] }> => {
    const { id, balances, entitlements } = await accountAt(context.table, named, context.inbox.now());
    // Two names can stand for one account, after a merge.
    if (seen.has(id)) return { entries: [], rows: [] };
    seen.add(id);
    const { entries, toCome } = await postedTo(context, follower, id, startedAt);
    const ofUnits = Object.entries(balances).flatMap(([unit, usable]) => {
      const posted = entries.filter((entry) => entry.unit === unit);
      const change = { usable: sumOf(posted, unit), toCome: sum(posted.map(({ deferred = 0 }) => deferred)) };
      const isNews = change.usable || change.toCome || posted.some(({ grantId }) => grantId !== undefined);
      return isNews ? [[changeText(unit, change), balanceText({ usable, toCome: sumOf(toCome, unit) })]] : [];
    });
    const { gains = [], loses = [] } = plans.get(id) ?? {};
    const access = [
      ...gains.map((name) => [`${entitlements.includes(name) ? "gained" : "did not gain"} ${name}`]),
      ...loses.map((name) => [`${entitlements.includes(name) ? "kept" : "lost"} ${name}`]),
    ];
    return { entries, rows: [...ofUnits, ...access].map((cells) => [{ id, isAccount: true }, ...cells]) };
  };
  const names = new Set([...plans.keys(), ...follower.accounts, ...others]);
  const all = await pMap(names, ofAccount, { concurrency: ACCOUNTS_AT_ONCE });
  const rows = all.flatMap((each) => each.rows);
  const entries = all
    .flatMap((each) => each.entries)
    .map(({ account, unit, amount, reason }) => ({ account, unit, amount, reason }));
  return { entries, tables: tableOf(["Account", "Change", "Balance now"], rows) };
}

/** With its times as text, as everywhere in JSON. */
export function accountView({ expiring, gifts, passes, ...account }: Account): object {
  return {
    ...account,
    expiring: expiring.map((lot) => ({ ...lot, expiresAt: iso(lot.expiresAt) })),
    passes: passes.map(({ sku, until }) => ({ sku, until: iso(until) })),
    gifts: gifts.map(({ name, until, by = null }) => ({ name, until: until === undefined ? null : iso(until), by })),
  };
}

export interface Expected {
  /** The headline, if all goes as planned. */
  readonly done: string;
  /** Those that the plan showed. */
  readonly accounts: readonly AccountPreview[];
  /** The plan's word that no grant would change, and what would change it. */
  readonly unchanged?: readonly NextStep[];
  /** Further events of the same change. */
  readonly alongside?: readonly string[];
}

/** Waits for an operator's event that has just been made, and says what it did. */
export async function followRequest(
  context: OperatorContext,
  eventId: string,
  { done, accounts, unchanged, alongside = [] }: Expected,
  report: Report,
): Promise<Outcome> {
  const { table, inbox } = context;
  const [follower, startedAt] = [new EventFollower(table), inbox.now()];
  report(`Waiting for ${eventId}`);
  for (const id of [eventId, ...alongside]) await follower.follow(id);
  await follower.finish();
  const trail = await trailOf(table, eventId, inbox.now());
  const { purchases, subscriptions } = trail;
  const others = trail.entries.map(({ account }) => account);
  const { entries, tables } = await movedBy(context, follower, accounts, startedAt, others);

  const [[first = "queued"] = []] = follower.counts.entries();
  const ended = follower.troubled[0]?.result ?? (follower.counts.of("applied") > 0 ? "applied" : first);
  const isAsBefore = unchanged && ended === "applied" && entries.length === 0;
  const [result, reason] = isAsBefore
    ? ["unchanged", "it had been granted so already"]
    : [ended, follower.troubled[0]?.reason];
  const otherwise = result === "unchanged" ? "Nothing changed" : `The request is ${result}`;
  // The events that waited for this one are on their way, and need no advice.
  const atRest = trail.events.filter(({ state }) => state !== "received" && state !== "processing");
  return {
    headline: result === "applied" ? done : `${[otherwise, reason].filter(Boolean).join(": ")}.`,
    tables,
    notes: those(result === "applied" && tables.length === 0 && "No credits moved."),
    next:
      result === "queued"
        ? [{ action: "show", id: eventId, why: "The request is stored, and need not be made again. Look later:" }]
        : [...adviceOn({ ...trail, events: atRest }), ...(isAsBefore ? unchanged : [])],
    ending: (follower.troubles > 0 || purchases.some(({ waitingFor }) => waitingFor)) && "problems",
    data: { eventId, result, reason, entries, purchases, subscriptions, accounts: trail.accounts.map(accountView) },
  };
}
