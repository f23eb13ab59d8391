import { pMapIterable } from "p-map";
import { compareText } from "../../billing/merge.js";
import { type FreeMonth, freeGrantId } from "../../credits/free-month.js";
import { inSpendingOrder } from "../../credits/spending.js";
import { heldParts, type KeptGrant, toComeOf, usableOf, type Wallet } from "../../credits/wallet.js";
import { readEdition } from "../../ledger/closes.js";
import { freeMonthOf } from "../../ledger/free-plan.js";
import { tryOnAccount } from "../../ledger/preview.js";
import type { OperatorContext } from "../context.js";
import { timeText } from "../phrases.js";
import { deployedRules } from "../rules.js";
import { listAccounts } from "./accounts.js";
import { costOf, type Holdings, lotId, priceOf } from "./credits/holdings.js";
import { type Remainder, remaindersOf, sharedOut } from "./credits/remainders.js";
import { holdingsAt, type Reading, type Start, startsOf } from "./credits/walk.js";
import { type Filter, moneyCell, type Sheet, sheetOf } from "./csv.js";
import { ACCOUNTS_AT_ONCE } from "./entries.js";
import { markOf, originText } from "./origin.js";

// `export balances`: all that an import needs to give an account the same credits again.

interface Figures {
  /** With what is on hold. */
  credits: number;
  held: number;
  costMinor: bigint;
  /** Those that cover no debt, and what the books value them at. */
  unused: number;
  valueMinor: bigint;
}

const NONE: Readonly<Figures> = { credits: 0, held: 0, costMinor: 0n, unused: 0, valueMinor: 0n };

/** Credits of one account that nothing tells apart. Below zero they are a debt. */
interface Row extends Figures, Pick<KeptGrant, "unit" | "expiresAt" | "usableAt" | "subscriptionId"> {
  readonly source?: KeptGrant["source"];
  readonly currency?: string;
  readonly waitsUntil?: number;
  readonly isFreeMonth?: boolean;
}

type Left = Remainder & Pick<KeptGrant, "ended">;

/** The account's item knows the grants of today best, those of an earlier format too. The books add their prices. */
function leftToday(wallet: Wallet, remainders: readonly Remainder[]): Left[] {
  const [held, byId] = [heldParts(wallet), new Map(remainders.map((each) => [each.id, each]))];
  return inSpendingOrder(wallet.grants.values()).map((grant) => {
    const { lots = [], unused = 0 } = byId.get(lotId(grant.id)) ?? {};
    const amount = usableOf(grant) + toComeOf(grant);
    return { ...grant, amount, held: held.get(grant.id) ?? 0, expired: 0, unused, lots };
  });
}

/** A grant's credits by their price, oldest first, as they are used. Those with no known price have no currency. */
function pricedParts({ source, lots, amount, held, unused }: Left): (Figures & Pick<Row, "currency">)[] {
  const all = amount + held;
  if (source === "free" || all <= 0) return [{ ...NONE, credits: all }];
  const [{ shares, unexplained }, valued] = [sharedOut(lots, all), sharedOut(lots, Math.min(all, unused)).shares];
  const parts = [...shares].reverse().map(([lot, credits]) => {
    const [price, unused] = [priceOf(lot), valued.get(lot) ?? 0];
    if (!price) return { ...NONE, credits };
    const [costMinor, valueMinor] = [costOf(price, credits), costOf(price, unused)];
    return { ...NONE, currency: price.currency, credits, unused, costMinor, valueMinor };
  });
  return [{ ...NONE, credits: unexplained }, ...parts].filter(({ credits }) => credits > 0);
}

/** Those that cover a debt have no value. They get the price of the rest, so that the rest are worth the same again. */
function priceOfRow({ credits, unused, costMinor, valueMinor }: Row): number {
  return Number(unused > 0 ? (valueMinor * BigInt(credits)) / BigInt(unused) : costMinor);
}

function rowsOf(left: readonly Left[], { waits }: Pick<Wallet, "waits">, at: number, month?: FreeMonth): Row[] {
  const rows = new Map<string, Row>();
  for (const each of left.filter(({ amount, held }) => amount !== 0 || held !== 0)) {
    const { id, unit, source, usableAt, ended } = each;
    // What is on hold of a grant that has ended waits for no renewal.
    const expiresAt = ended ? Math.min(at, each.expiresAt ?? at) : each.expiresAt;
    const subscriptionId = ended || expiresAt === undefined ? undefined : each.subscriptionId;
    const wait = waits.find((other) => other.subscriptionId === subscriptionId);
    const waitsUntil = wait && expiresAt && wait.from <= expiresAt && expiresAt < wait.until ? wait.until : undefined;
    const isFreeMonth = month !== undefined && !ended && id === freeGrantId(month.name, unit);
    const terms = { unit, source, expiresAt, usableAt, subscriptionId, waitsUntil, isFreeMonth };
    let held = each.held;
    const parts = pricedParts(each);
    for (const [n, { currency, ...part }] of parts.entries()) {
      const key = JSON.stringify([terms, currency]);
      const row = rows.get(key) ?? { ...terms, currency, ...NONE };
      const onHold = n === parts.length - 1 ? held : Math.min(held, part.credits);
      held -= onHold;
      row.held += onHold;
      row.credits += part.credits;
      row.unused += part.unused;
      row.costMinor += part.costMinor;
      row.valueMinor += part.valueMinor;
      rows.set(key, row);
    }
  }
  return [...rows.values()];
}

/** A unit that is used up has a row of zero. So has a free month, which must not come again after an import. */
function emptyRows(rows: readonly Row[], units: Iterable<string>, month: FreeMonth | undefined): Row[] {
  const free = (month?.credits ?? [])
    .filter(({ unit }) => !rows.some((row) => row.unit === unit && row.isFreeMonth))
    .map(({ unit }): Row => ({ ...NONE, unit, source: "free", expiresAt: month?.endsAt, isFreeMonth: true }));
  const listed = new Set([...rows, ...free].map(({ unit }) => unit));
  return [...free, ...[...units].filter((unit) => !listed.has(unit)).map((unit) => ({ ...NONE, unit }))];
}

type Balance = Row & { readonly account: string; readonly origin?: string };

/** Just before `untilMs`. */
async function balancesAt(reading: Reading, start: Start, untilMs: number, month?: FreeMonth): Promise<Balance[]> {
  const [{ table, now }, { stored }] = [reading, start];
  if (stored.mergedInto !== undefined && stored.schedule.clock < untilMs) return [];
  const holdings = await holdingsAt(reading, start, untilMs);
  const wallet = await tryOnAccount(table, stored, now, (each) => each);
  const [remainders, isToday] = [remaindersOf(holdings), untilMs > now];
  const left = isToday
    ? leftToday(wallet, remainders)
    : remainders.map((each): Left => ({ ...each, ended: (each.expired > 0 && each.amount <= 0) || undefined }));
  const had = month && (isToday ? wallet.freeMonth === month.name : hadMonth(holdings, month)) ? month : undefined;
  const rows = rowsOf(left, wallet, untilMs - 1, had);
  const [account, firstEntry] = [stored.id, holdings.firstPlace];
  const origin = firstEntry && originText({ at: untilMs - 1, mark: markOf(account), firstEntry });
  const all = [...rows, ...emptyRows(rows, holdings.units.keys(), had)].sort((a, b) => compareText(a.unit, b.unit));
  return all.map((row) => ({ ...row, account, origin }));
}

function hadMonth({ lots }: Holdings, month: FreeMonth): boolean {
  return [...lots.values()].some(({ id, unit }) => id === freeGrantId(month.name, unit));
}

async function* balances(context: OperatorContext, filter: Filter): AsyncGenerator<Balance> {
  const { table } = context;
  const [rules, now] = [await deployedRules(context), context.inbox.now()];
  const reading = { table, now, edition: await readEdition(table) };
  const untilMs = Math.min(filter.untilMs ?? Infinity, now + 1);
  const month = freeMonthOf(rules, untilMs - 1);
  const ids = filter.account === undefined ? [...(await listAccounts(table))].sort(compareText) : [filter.account];
  const read = (start: Start): Promise<Balance[]> => balancesAt(reading, start, untilMs, month);
  for await (const rows of pMapIterable(startsOf(reading, ids, untilMs), read, { concurrency: ACCOUNTS_AT_ONCE }))
    yield* rows.filter(({ unit }) => unit === (filter.unit ?? unit));
}

/** As they stood at the period's end. */
export function balancesSheet(context: OperatorContext, filter: Filter): Sheet {
  const time = (ms: number | undefined): string | null => {
    if (ms === undefined || ms === Infinity) return null;
    const fraction = ms % 1000 === 0 ? "" : `.${`${ms % 1000}`.padStart(3, "0")}`;
    return timeText(ms, context.timeZone).replace(/(?<=T\d\d:\d\d:\d\d)/, fraction);
  };
  return sheetOf(balances(context, filter), {
    account: (row) => row.account,
    unit: (row) => row.unit,
    balance: (row) => (row.usableAt === undefined ? row.credits - row.held : 0),
    held: (row) => row.held,
    to_come: (row) => (row.usableAt === undefined ? 0 : row.credits - row.held),
    source: (row) => row.source,
    price: (row) => moneyCell(priceOfRow(row), row.currency),
    currency: (row) => row.currency,
    expires_at: (row) => time(row.expiresAt),
    usable_at: (row) => time(row.usableAt),
    subscription: (row) => row.subscriptionId,
    waits_until: (row) => time(row.waitsUntil),
    free_month: (row) => (row.isFreeMonth ? "yes" : null),
    exported_from: (row) => row.origin,
  });
}
