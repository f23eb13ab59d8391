import pMap from "p-map";
import type { Changes } from "../../billing/changes.js";
import { compareText } from "../../billing/merge.js";
import { sum } from "../../billing/money.js";
import { inTurn } from "../../credits/passes.js";
import { addTo, sumOf, type Wallet } from "../../credits/wallet.js";
import { type Account, readAccount } from "../../ledger/accounts.js";
import { type PlannedCommit, previewCommits } from "../../ledger/preview.js";
import { balanceText, type Credits, changeText, toComeIn } from "../balance-text.js";
import { AT_ONCE, groupedBy } from "../bulk.js";
import { type Basis, type Listing, type Tone, tableOf, those } from "../change.js";
import type { OperatorContext } from "../context.js";
import { counted, iso, type TimeStyle, timeFor } from "../phrases.js";
import { deployedRules } from "../rules.js";

// Planned commits, posted to a copy of each account, so that expiry, debts and months to come count as they will.

export type Commit = PlannedCommit & Pick<Changes, "entitlements">;

type Tried = Awaited<ReturnType<typeof previewCommits>>;
type ByUnit = Readonly<Record<string, number>>;
type UnitChange = Readonly<Record<"before" | "after" | "change", Credits>> & { readonly unit: string };

interface CreditsPreview {
  readonly units: readonly UnitChange[];
  /** Signed. It includes months to come, and leaves out what has expired or would at once. */
  readonly credits: ByUnit;
  /** What that leaves out. */
  readonly expired: ByUnit;
  readonly balances: ByUnit;
  readonly balancesAfter: ByUnit;
}

interface AccessPreview {
  /** Not an entitlement that it has from elsewhere too. */
  readonly gains: readonly string[];
  readonly loses: readonly string[];
  /** The passes that get a new end. With none, nothing is left of it. */
  readonly passes: readonly { readonly sku: string; readonly until: string | null }[];
}

export type AccountPreview = { readonly account: string } & CreditsPreview & AccessPreview;

function creditsOf(account: Account, commits: readonly Commit[], { before, after }: Tried): CreditsPreview {
  const entries = commits.flatMap((commit) => commit.entries);
  const units = [...after.balances].flatMap(([unit, balance]) => {
    // The account's own balance has the free plan's month too, if that is still to be posted.
    const was = { usable: new Map(Object.entries(account.balances)).get(unit) ?? 0, toCome: toComeIn(before, unit) };
    const change = { usable: balance - (before.balances.get(unit) ?? 0), toCome: toComeIn(after, unit) - was.toCome };
    const is = { usable: was.usable + change.usable, toCome: was.toCome + change.toCome };
    return change.usable || change.toCome || sumOf(entries, unit) ? { unit, before: was, after: is, change } : [];
  });
  const byUnit = (amount: (each: UnitChange) => number): ByUnit =>
    Object.fromEntries(units.map((each) => [each.unit, amount(each)]));
  return {
    units,
    credits: byUnit(({ change }) => change.usable + change.toCome),
    expired: byUnit(({ unit, change }) => sumOf(entries, unit) - change.usable - change.toCome),
    balances: byUnit((each) => each.before.usable),
    balancesAfter: byUnit((each) => each.after.usable),
  };
}

function accessOf({ entitlements: had }: Account, commits: readonly Commit[], tried: Tried): AccessPreview {
  const changes = new Map<string, number>();
  for (const { entitlement, by } of commits.flatMap((each) => each.entitlements)) addTo(changes, entitlement, by);
  const running = ({ passes, clock }: Wallet): ReturnType<typeof inTurn> =>
    inTurn(passes).filter(({ lasts, end }) => lasts && end > clock);
  const [was, is] = [running(tried.before), running(tried.after)];
  const has = new Set([
    ...[...changes].flatMap(([name, by]) => (by > 0 ? name : [])),
    ...[...tried.stored.sources].flatMap(([name, count]) => (count + (changes.get(name) ?? 0) > 0 ? name : [])),
    ...is.flatMap(({ entitlements }) => entitlements),
    ...tried.after.gifts.map(({ name }) => name),
  ]);
  const changed = [...changes].flatMap(([name, by]) => (by === 0 ? [] : name));
  const names = [...new Set([...changed, ...[...was, ...is].flatMap(({ entitlements }) => entitlements)])];
  return {
    gains: names.filter((name) => has.has(name) && !had.includes(name)),
    loses: names.filter((name) => !has.has(name) && had.includes(name)),
    passes: [...new Set([...was, ...is].map(({ sku }) => sku))].flatMap((sku) => {
      const [before, end] = [was, is].map((passes) => passes.findLast((each) => each.sku === sku)?.end);
      return end === before ? [] : { sku, until: end === undefined ? null : iso(end) };
    }),
  };
}

const namesIn = ({ entries, others, entitlements }: Commit): string[] =>
  [...entries, ...others, ...entitlements].map(({ account }) => account);

/** Those accounts that the commits would change, each under the id that it has after any merge. */
export async function previewAccounts(context: OperatorContext, all: readonly Commit[]): Promise<AccountPreview[]> {
  const { table } = context;
  const [rules, now] = [await deployedRules(context), context.inbox.now()];
  const read = async (name: string): Promise<[string, Account]> => [name, await readAccount(table, name, now, rules)];
  const accounts = new Map(await pMap(new Set(all.flatMap(namesIn)), read, AT_ONCE));
  const idOf = (name: string): string => accounts.get(name)?.id ?? name;
  const shares = all.flatMap((commit) => [...new Set(namesIn(commit).map(idOf))].map((id) => ({ id, commit })));
  const sharesOf = groupedBy(shares, ({ id }) => id);

  async function preview([id, account]: [string, Account]): Promise<AccountPreview[]> {
    const own = <Part extends { readonly account: string }>(parts: readonly Part[]): Part[] =>
      parts.flatMap((part) => (idOf(part.account) === id ? { ...part, account: id } : []));
    const commits = (sharesOf.get(id) ?? []).map(({ commit }) => ({
      entries: own(commit.entries),
      others: own(commit.others),
      entitlements: own(commit.entitlements),
    }));
    const tried = await previewCommits(table, id, commits, { now, graceMs: rules.renewalGraceHours * 3_600_000 });
    const [credits, access] = [creditsOf(account, commits, tried), accessOf(account, commits, tried)];
    const isChanged = [credits.units, ...Object.values(access)].some(({ length }) => length > 0);
    return isChanged ? [{ account: id, ...credits, ...access }] : [];
  }
  const previews = await pMap(new Map([...accounts.values()].map((each) => [each.id, each])), preview, AT_ONCE);
  return previews.flat().sort((a, b) => compareText(a.account, b.account));
}

/** The changes of all the accounts together: as `credits` counts them, and in words. */
export function totalOf(accounts: readonly AccountPreview[]): { units: ByUnit; text: string } {
  const changes = accounts.flatMap(({ units }) => units);
  const totals = [...groupedBy(changes, ({ unit }) => unit)].flatMap(([unit, all]) => {
    const [usable, toCome] = [sum(all.map(({ change }) => change.usable)), sum(all.map(({ change }) => change.toCome))];
    return usable || toCome ? { unit, usable, toCome } : [];
  });
  return {
    units: Object.fromEntries(totals.map(({ unit, usable, toCome }) => [unit, usable + toCome])),
    text: totals.map((each) => changeText(each.unit, each)).join("; ") || "no change in credits",
  };
}

/** The accounts as part of a plan. Its `basis` has the changes and not the balances, since buyers go on spending. */
export function shownAs(
  accounts: readonly AccountPreview[],
  style: TimeStyle,
): { tone: Tone; tables: Listing[]; notes: string[]; basis: Basis } {
  const rows = accounts.flatMap(({ account, units, gains, loses, passes }) =>
    [
      ...units.map(({ unit, change, before, after }) => [
        changeText(unit, change),
        ...[before, after].map(balanceText),
      ]),
      ...gains.map((name) => [`gains ${name}`]),
      ...loses.map((name) => [`loses ${name}`]),
      ...passes.map(({ sku, until }) => [`${sku} ends ${until ? timeFor(style, Date.parse(until)) : "now"}`]),
    ].map((cells) => [{ id: account, isAccount: true }, ...cells]),
  );
  const debtors = accounts.filter(({ units }) => units.some(({ after }) => after.usable < 0)).length;
  const takes = accounts.some(({ credits, loses }) => loses.length > 0 || Object.values(credits).some((by) => by < 0));
  const hasCredits = accounts.some(({ units }) => units.length > 0);
  const hasExpired = accounts.some(({ expired }) => Object.values(expired).some(Boolean));
  return {
    tone: takes ? "bad" : "plain",
    tables: tableOf(["Account", "Change", ...(hasCredits ? ["Balance now", "Balance after"] : [])], rows),
    notes: those(
      rows.length === 0 && "No balance or access would change.",
      hasExpired && "Credits that have expired, or would at once, are not counted.",
      debtors > 0 && `${counted(debtors, "account")} would be in debt, and could spend nothing until that is made up.`,
    ),
    basis: { accounts: rows.map(([account, change]) => [account, change]) },
  };
}
