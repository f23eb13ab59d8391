import type { Table } from "../../../aws/table.js";
import type { Pass } from "../../../credits/passes.js";
import { addTo, type Wait } from "../../../credits/wallet.js";
import type { Standing } from "../../../ledger/rebuild.js";
import { groupedBy } from "../../bulk.js";
import { ITEMS_PER_PAGE, scanTable } from "../../scan.js";
import { holdingsOf, type Item, recordIn } from "../audit/terms.js";

// What the rest of the table says of some accounts. No index leads from an account to its records, so this scans.

export async function standingsOf(
  table: Table,
  accounts: ReadonlySet<string>,
  graceMs: number,
): Promise<(account: string) => Standing> {
  const merges: { readonly from: string; readonly into: string; readonly at: number }[] = [];
  const sources = new Map([...accounts].map((account) => [account, new Map<string, number>()]));
  const timed: { readonly account: string; readonly pass?: Pass; readonly wait?: Wait }[] = [];
  for await (const page of scanTable<Item>(table, { Limit: ITEMS_PER_PAGE })) {
    // A merge's key tells of it, and so does the item that points to the new id.
    for (const { account: from, mergedInto: into, usedAt = Infinity } of page)
      if (typeof from === "string" && typeof into === "string") merges.push({ from, into, at: Number(usedAt) });
    for (const found of page.flatMap((item) => recordIn(item) ?? [])) {
      for (const { rule, account, name } of holdingsOf(found)) {
        const own = sources.get(account);
        if (own && rule === "entitlement") addTo(own, name, 1);
      }
      const { grant, wait } = found.record ?? {};
      for (const pass of grant?.passes ?? []) if (grant?.account) timed.push({ account: grant.account, pass });
      if (wait)
        timed.push({ account: wait.account, wait: { subscriptionId: found.id, from: wait.from, until: wait.until } });
    }
  }

  merges.sort((a, b) => a.at - b.at);
  const parents = new Map(merges.toReversed().map(({ from, into }) => [from, into]));
  const direct = merges.filter(({ from, into }) => parents.get(from) === into);
  const children = groupedBy(direct, ({ into }) => into);
  const formerIdsOf = (account: string): string[] =>
    [...new Set(children.get(account)?.map(({ from }) => from))].flatMap((id) => [id, ...formerIdsOf(id)]);
  const byAccount = groupedBy(timed, ({ account }) => account);
  return (account) => {
    const formerIds = formerIdsOf(account);
    const own = [account, ...formerIds].flatMap((id) => byAccount.get(id) ?? []);
    return {
      ...{ sources: sources.get(account) ?? new Map(), mergedInto: parents.get(account), formerIds, graceMs },
      passes: own.flatMap(({ pass }) => pass ?? []).sort((a, b) => (a.lasts?.from ?? 0) - (b.lasts?.from ?? 0)),
      waits: own.flatMap(({ wait }) => wait ?? []),
    };
  };
}
