import pMap from "p-map";
import type { Table } from "../aws/table.js";
import { sum } from "../billing/money.js";
import { sumOf, type Wallet } from "../credits/wallet.js";
import type { EventItem } from "../inbox/event-item.js";
import type { Account } from "../ledger/accounts.js";
import { allEntries, type LedgerEntry } from "../ledger/entries.js";
import { tryOnAccount } from "../ledger/preview.js";
import { entryOfMovement } from "../ledger/wallet-writes.js";
import { balanceText, changeText, toComeIn } from "./balance-text.js";
import { AT_ONCE, paced, type Tally } from "./bulk.js";
import { type Cell, type Listing, type Outcome, tableOf, those } from "./change.js";
import type { NextStep, OperatorContext, Report } from "./context.js";
import type { AccountPreview } from "./correct/preview-accounts.js";
import { EventFollower } from "./follower.js";
import { adviceOn } from "./inspect/trail/advice.js";
import { trailOf } from "./inspect/trail/trail.js";
import { iso } from "./phrases.js";
import { accountAt } from "./rules.js";

// Runs an operator's events, and reads back from the ledger what they really did.

/** Entries are dated by the consumer's clock, which may be behind this machine's. */
const CLOCK_SKEW_MS = 5 * 60_000;
/** What a commit makes expire bears its time, or that of an account whose clock is a little ahead. */
const SET_OFF_MS = 5000;

type Posted = Pick<LedgerEntry, "account" | "unit" | "amount" | "reason">;
type Dated = LedgerEntry & { readonly createdAt: number };

/** The entries of these events, and those of the expiries and months that they set off, stored yet or not. */
async function postedTo(
  table: Table,
  id: string,
  wallet: Wallet,
  follower: EventFollower,
  startedAt: number,
): Promise<Dated[]> {
  const due = wallet.movements.map((movement) => ({ ...entryOfMovement(id, movement), createdAt: movement.at }));
  const since = new Map<string, Dated>(due.map((entry) => [entry.key, entry]));
  for await (const entry of allEntries(table, id, startedAt - CLOCK_SKEW_MS)) {
    if ((entry.eventId ?? entry.grantId) !== undefined) since.set(entry.key, entry);
  }
  const own = [...since.values()].filter(({ eventId, createdAt }) => follower.hasPosted(eventId, createdAt));
  const setOff = [...since.values()].filter(
    ({ grantId, createdAt }) =>
      grantId !== undefined &&
      own.some((each) => createdAt >= each.createdAt && createdAt < each.createdAt + SET_OFF_MS),
  );
  return [...own, ...setOff];
}

/** What the followed events have done since `startedAt`, to their own accounts and to those that the plan showed. */
async function movedBy(
  context: OperatorContext,
  follower: EventFollower,
  planned: readonly AccountPreview[],
  startedAt: number,
): Promise<{ entries: Posted[]; tables: Listing[] }> {
  const plans = new Map(planned.map((each) => [each.account, each]));
  const seen = new Set<string>();
  const ofAccount = async (named: string): Promise<{ entries: LedgerEntry[]; rows: Cell[][] }> => {
    const { id, balances, entitlements } = await accountAt(context.table, named, context.inbox.now());
    // Two names can stand for one account, after a merge.
    if (seen.has(id)) return { entries: [], rows: [] };
    seen.add(id);
    const wallet = await tryOnAccount(context.table, id, context.inbox.now(), (each) => each);
    const entries = await postedTo(context.table, id, wallet, follower, startedAt);
    const ofUnits = Object.entries(balances).flatMap(([unit, usable]) => {
      const posted = entries.filter((entry) => entry.unit === unit);
      const change = { usable: sumOf(posted, unit), toCome: sum(posted.map(({ deferred = 0 }) => deferred)) };
      const isNews = change.usable || change.toCome || posted.some(({ grantId }) => grantId !== undefined);
      return isNews ? [[changeText(unit, change), balanceText({ usable, toCome: toComeIn(wallet, unit) })]] : [];
    });
    const { gains = [], loses = [] } = plans.get(id) ?? {};
    const access = [
      ...gains.map((name) => [`${entitlements.includes(name) ? "gained" : "did not gain"} ${name}`]),
      ...loses.map((name) => [`${entitlements.includes(name) ? "kept" : "lost"} ${name}`]),
    ];
    return { entries, rows: [...ofUnits, ...access].map((cells) => [{ id, isAccount: true }, ...cells]) };
  };
  const names = new Set([...plans.keys(), ...follower.accounts]);
  const all = await pMap(names, ofAccount, AT_ONCE);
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

/** The part of a change's outcome that tells how its events ended. */
export interface Ran extends Required<Pick<Outcome, "tables" | "next" | "ending">> {
  readonly data: { results: Tally; troubled: EventFollower["troubled"]; entries: Posted[] };
}

/** The events to wait for, as `follow` takes them. */
export type Queued = readonly (string | EventItem | undefined)[];

/** `accounts` are those that the plan showed. */
export async function runEvents<Each>(
  context: OperatorContext,
  all: readonly Each[],
  queue: (each: Each) => Promise<Queued>,
  { rate = Infinity, accounts = [], report }: { rate?: number; accounts?: readonly AccountPreview[]; report?: Report },
): Promise<Ran> {
  const [follower, startedAt] = [new EventFollower(context.table), context.inbox.now()];
  for await (const each of paced(all, rate, "Queued", report)) {
    for (const event of await queue(each)) if (event) await follower.follow(event);
  }
  report?.("Waiting for the results");
  await follower.finish();
  const { entries, tables } = await movedBy(context, follower, accounts, startedAt);
  const { counts: results, troubled } = follower;
  const rows = troubled.map(({ id, result, reason }) => [{ id }, result, reason]);
  return {
    tables: [...tables, ...tableOf(["Event", "Result", "Why"], rows)],
    next: troubled.slice(0, 1).map(({ id }) => ({ action: "show", id, why: "See what holds it up:" })),
    ending: follower.troubles > 0 && "problems",
    data: { results, troubled, entries },
  };
}

interface Expected {
  /** The headline, if all goes as planned. */
  readonly done: string;
  readonly accounts: readonly AccountPreview[];
  /** The plan's word that no grant would change, and what would change it. */
  readonly unchanged?: readonly NextStep[];
}

/** Waits for the events of a change to one purchase or subscription, and says what they did. */
export async function followRequest(
  context: OperatorContext,
  eventIds: readonly [string, ...string[]],
  { done, accounts, unchanged }: Expected,
  report: Report,
): Promise<Outcome> {
  const [eventId] = eventIds;
  const { tables, ending, data } = await runEvents(context, eventIds, async (id) => [id], { accounts, report });
  const { results, troubled, entries } = data;
  const trail = await trailOf(context.table, eventId, context.inbox.now());
  const { purchases, subscriptions } = trail;

  const [[first = "queued"] = []] = results.entries();
  const ended = troubled[0]?.result ?? (results.of("applied") > 0 ? "applied" : first);
  const isAsBefore = unchanged && ended === "applied" && entries.length === 0;
  const [result, reason] = isAsBefore ? ["unchanged", "it had been granted so already"] : [ended, troubled[0]?.reason];
  const otherwise = result === "unchanged" ? "Nothing changed" : `The request is ${result}`;
  // The events that waited for this one are on their way, and need no advice.
  const atRest = trail.events.filter(({ state }) => state !== "received" && state !== "processing");
  return {
    headline: result === "applied" ? done : `${those(otherwise, reason).join(": ")}.`,
    tables,
    notes: those(result === "applied" && tables.length === 0 && "No credits moved."),
    next:
      result === "queued"
        ? [{ action: "show", id: eventId, why: "The request is stored, and need not be made again. Look later:" }]
        : [...adviceOn({ ...trail, events: atRest }), ...(isAsBefore ? unchanged : [])],
    ending: ending || (purchases.some(({ waitingFor }) => waitingFor) && "problems"),
    data: { eventId, result, reason, entries, purchases, subscriptions, accounts: trail.accounts.map(accountView) },
  };
}
