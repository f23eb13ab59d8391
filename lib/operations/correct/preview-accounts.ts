import pMap from "p-map";
import type { Changes } from "../../billing/changes.js";
import { compareText } from "../../billing/merge.js";
import { sum } from "../../billing/money.js";
import { inTurn } from "../../credits/passes.js";
import { addTo, sumOf, type Wallet } from "../../credits/wallet.js";
import { type Account, readAccount } from "../../ledger/accounts.js";
import { type PlannedCommit, previewCommits } from "../../ledger/preview.js";
import { balanceText, type Credits, changeText, toComeIn } from "../balance-text.js";
import { groupedBy } from "../bulk.js";
import { type Basis, type Cell, type Listing, type Tone, tableOf, those } from "../change.js";
import type { OperatorContext } from "../context.js";
import { counted, iso, type TimeStyle, timeFor } from "../phrases.js";
import { deployedRules } from "../rules.js";

// Planned commits, posted to a copy of each account, so that expiry, debts and months to come count as they will.

const ACCOUNTS_AT_ONCE = 8;

export type Commit = PlannedCommit & Pick<Changes, "entitlements">;

type ByUnit = Readonly<Record<string, number>>;

export interface AccountPreview {
  readonly account: string;
  /** Signed. It includes months to come, and leaves out what has expired or would at once. */
  readonly credits: ByUnit;
  /** What that leaves out. */
  readonly expired: ByUnit;
  readonly balances: ByUnit;
  readonly balancesAfter: ByUnit;
  readonly toCome: ByUnit;
  readonly toComeAfter: ByUnit;
  /** Not an entitlement that it has from elsewhere too. */
  readonly gains: readonly string[];
  readonly loses: readonly string[];
  /** The passes that get a new end. With none, nothing is left of it. */
  readonly passes: readonly { readonly sku: string; readonly until: string | null }[];
}

const partsOf = ({ entries, others, entitlements }: Commit): { readonly account: string }[] => [
  ...entries,
  ...others,
  ...entitlements,
];

function creditsOf(account: Account, commits: readonly Commit[], before: Wallet, after: Wallet) {
  const entries = commits.flatMap((commit) => commit.entries);
  const moved = (unit: string): number => (after.balances.get(unit) ?? 0) - (before.balances.get(unit) ?? 0);
  const gained = (unit: string): number => moved(unit) + toComeIn(after, unit) - toComeIn(before, unit);
  // The account's own balance has the free plan's month too, if that is still to be posted.
  const balance = (unit: string): number => new Map(Object.entries(account.balances)).get(unit) ?? 0;
  const units = [...after.balances.keys()].filter((unit) => moved(unit) || gained(unit) || sumOf(entries, unit));
  const of = (amount: (unit: string) => number): ByUnit =>
    Object.fromEntries(units.map((unit) => [unit, amount(unit)]));
  return {
    credits: of(gained),
    expired: of((unit) => sumOf(entries, unit) - gained(unit)),
    balances: of(balance),
    balancesAfter: of((unit) => balance(unit) + moved(unit)),
    toCome: of((unit) => toComeIn(before, unit)),
    toComeAfter: of((unit) => toComeIn(after, unit)),
  };
}

function accessOf(
  { entitlements: had }: Account,
  commits: readonly Commit[],
  { stored, before, after }: Awaited<ReturnType<typeof previewCommits>>,
): Pick<AccountPreview, "gains" | "loses" | "passes"> {
  const changes = new Map<string, number>();
  for (const { entitlement, by } of commits.flatMap((each) => each.entitlements)) addTo(changes, entitlement, by);
  const running = ({ passes, clock }: Wallet) => inTurn(passes).filter(({ lasts, end }) => lasts && end > clock);
  const [was, is] = [running(before), running(after)];
  const has = new Set([
    ...[...changes].flatMap(([name, by]) => (by > 0 ? name : [])),
    ...[...stored.sources].flatMap(([name, count]) => (count + (changes.get(name) ?? 0) > 0 ? name : [])),
    ...is.flatMap(({ entitlements }) => entitlements),
    ...after.gifts.map(({ name }) => name),
  ]);
  const changed = [...changes].flatMap(([name, by]) => (by === 0 ? [] : name));
  const names = [...new Set([...changed, ...[...was, ...is].flatMap(({ entitlements }) => entitlements)])];
  const endOf = (passes: typeof is, sku: string): number | undefined =>
    passes.findLast((each) => each.sku === sku)?.end;
  return {
    gains: names.filter((name) => has.has(name) && !had.includes(name)),
    loses: names.filter((name) => !has.has(name) && had.includes(name)),
    passes: [...new Set([...was, ...is].map(({ sku }) => sku))].flatMap((sku) => {
      const end = endOf(is, sku);
      return end === endOf(was, sku) ? [] : { sku, until: end === undefined ? null : iso(end) };
    }),
  };
}

/** Those accounts that the commits would change, each under the id that it has after any merge. */
export async function previewAccounts(context: OperatorContext, all: readonly Commit[]): Promise<AccountPreview[]> {
  const { table } = context;
  const [rules, now, concurrency] = [await deployedRules(context), context.inbox.now(), ACCOUNTS_AT_ONCE];
  const names = new Set(all.flatMap(partsOf).map(({ account }) => account));
  const read = async (name: string) => [name, await readAccount(table, name, now, rules)] as const;
  const accounts = new Map(await pMap(names, read, { concurrency }));
  const idOf = ({ account }: { readonly account: string }): string => accounts.get(account)?.id ?? account;
  const shares = all.flatMap((commit) =>
    [...groupedBy(partsOf(commit), idOf)].map(([id, [first]]) => {
      const own = <Part extends { readonly account: string }>(parts: readonly Part[]): Part[] =>
        parts.flatMap((part) => (idOf(part) === id ? { ...part, account: id } : []));
      const account = accounts.get(first?.account ?? id) as Account;
      return {
        account,
        entries: own(commit.entries),
        others: own(commit.others),
        entitlements: own(commit.entitlements),
      };
    }),
  );
  const preview = async ([id, commits]: [string, typeof shares]): Promise<AccountPreview[]> => {
    const account = commits[0]?.account as Account;
    const tried = await previewCommits(table, id, commits, { now, graceMs: rules.renewalGraceHours * 3_600_000 });
    const [credits, access] = [
      creditsOf(account, commits, tried.before, tried.after),
      accessOf(account, commits, tried),
    ];
    const isChanged = [Object.keys(credits.credits), ...Object.values(access)].some(({ length }) => length > 0);
    return isChanged ? [{ account: id, ...credits, ...access }] : [];
  };
  const previews = await pMap(
    groupedBy(shares, ({ account }) => account.id),
    preview,
    { concurrency },
  );
  return previews.flat().sort((a, b) => compareText(a.account, b.account));
}

function unitsIn(preview: AccountPreview): (Record<"before" | "after" | "change", Credits> & { unit: string })[] {
  const { balances, balancesAfter, toCome, toComeAfter } = preview;
  return Object.keys(balances).map((unit) => {
    const before = { usable: balances[unit] ?? 0, toCome: toCome[unit] ?? 0 };
    const after = { usable: balancesAfter[unit] ?? 0, toCome: toComeAfter[unit] ?? 0 };
    return {
      unit,
      before,
      after,
      change: { usable: after.usable - before.usable, toCome: after.toCome - before.toCome },
    };
  });
}

/** The changes of all the accounts together: as `credits` counts them, and in words. */
export function totalOf(accounts: readonly AccountPreview[]): { units: ByUnit; text: string } {
  const totals = [...groupedBy(accounts.flatMap(unitsIn), ({ unit }) => unit)].map(([unit, all]) => {
    const total = (part: keyof Credits): number => sum(all.map(({ change }) => change[part]));
    return { unit, usable: total("usable"), toCome: total("toCome") };
  });
  const moved = totals.filter(({ usable, toCome }) => usable !== 0 || toCome !== 0);
  return {
    units: Object.fromEntries(moved.map(({ unit, usable, toCome }) => [unit, usable + toCome])),
    text: moved.map((each) => changeText(each.unit, each)).join("; ") || "no change in credits",
  };
}

/** The accounts as part of a plan. Its `basis` has the changes and not the balances, since buyers go on spending. */
export function shownAs(
  accounts: readonly AccountPreview[],
  style: TimeStyle,
): { tone: Tone; tables: Listing[]; notes: string[]; basis: Basis } {
  const rows = accounts.flatMap((each): Cell[][] => {
    const ofUnits = unitsIn(each).map(({ unit, change, before, after }) => [
      changeText(unit, change),
      ...[before, after].map(balanceText),
    ]);
    const access = [
      ...each.gains.map((name) => `gains ${name}`),
      ...each.loses.map((name) => `loses ${name}`),
      ...each.passes.map(({ sku, until }) => `${sku} ends ${until ? timeFor(style, Date.parse(until)) : "now"}`),
    ];
    return [...ofUnits, ...access.map((text) => [text])].map((cells) => [
      { id: each.account, isAccount: true },
      ...cells,
    ]);
  });
  const countOf = (field: "credits" | "expired" | "balancesAfter", holds: (amount: number) => boolean): number =>
    accounts.filter((each) => Object.values(each[field]).some(holds)).length;
  const debtors = countOf("balancesAfter", (amount) => amount < 0);
  const takes = countOf("credits", (amount) => amount < 0) > 0 || accounts.some(({ loses }) => loses.length > 0);
  const changes = accounts.map((each) => {
    const { account, gains, loses, passes } = each;
    return [account, unitsIn(each).map(({ unit, change }) => [unit, change]), gains, loses, passes];
  });
  return {
    tone: takes ? "bad" : "plain",
    tables: tableOf(["Account", "Change", "Balance now", "Balance after"], rows),
    notes: those(
      rows.length === 0 && "No balance or access would change.",
      countOf("expired", (amount) => amount !== 0) > 0 &&
        "Credits that have expired, or would at once, are not counted.",
      debtors > 0 && `${counted(debtors, "account")} would be in debt, and could spend nothing until that is made up.`,
    ),
    basis: { accounts: changes },
  };
}
