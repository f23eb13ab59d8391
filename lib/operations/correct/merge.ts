import { sum } from "../../billing/money.js";
import { readAccount } from "../../ledger/accounts.js";
import { type MergeResult, mergeAccounts } from "../../ledger/merge.js";
import { tryOnAccount } from "../../ledger/preview.js";
import { balanceText, toComeIn } from "../balance-text.js";
import { change, tableOf, those } from "../change.js";
import { flag, storedId } from "../inputs.js";
import { recordChange } from "../journal.js";
import { counted, some } from "../phrases.js";
import { Refusal, unknownAccount } from "../refusal.js";

function accepted(result: MergeResult, from: string): Exclude<MergeResult, { outcome: "invalid" }> {
  if (result.outcome === "invalid") throw new Refusal("usage", result.problem, { field: "into" });
  if (result.outcome !== "merged_elsewhere") return result;
  throw new Refusal("failed", `${from} has been merged into ${result.into}, and that cannot be undone.`);
}

export const merge = change({ from: storedId, into: storedId, force: flag }, async (context, { from, into, force }) => {
  const { table, inbox, operator: by } = context;
  const planned = accepted(await mergeAccounts(table, from, into, inbox.now(), { dryRun: true }), from);
  const data = { from, into: planned.into, repeat: planned.outcome === "repeat" };
  if (planned.outcome !== "merged")
    return { headline: `${from} stands for ${data.into} already, so nothing changed.`, data };

  const [source, target] = [await readAccount(table, from, inbox.now()), await readAccount(table, into, inbox.now())];
  const unknown = [source, target].find(({ isKnown }) => !isKnown);
  if (unknown && !force) throw unknownAccount(unknown.id);
  const wallets = await Promise.all([from, into].map((id) => tryOnAccount(table, id, inbox.now(), (wallet) => wallet)));
  const textOf = (usable: number, unit: string, of = wallets): string =>
    balanceText({ usable, toCome: sum(of.map((wallet) => toComeIn(wallet, unit))) });
  const rows = [...planned.balances].map(([unit, together]) => [
    unit,
    ...wallets.map((wallet) => textOf(wallet.balances.get(unit) ?? 0, unit, [wallet])),
    textOf(together, unit),
  ]);
  const { entitlements, subscriptions, held } = source;
  return {
    headline: `Would merge ${from} into ${target.id}.`,
    tone: "bad",
    tables: tableOf(["Unit", from, target.id, "Together"], rows),
    notes: those(
      entitlements.length > 0 && `It brings the entitlements ${some(entitlements)}.`,
      subscriptions.length > 0 && `It brings ${counted(subscriptions.length, "subscription")}.`,
      Object.keys(held).length > 0 && "Its open holds move too, and can still be captured.",
    ),
    warnings: [`This cannot be undone. ${from} will stand for ${target.id} in every request and every event.`],
    data: { ...data, balances: Object.fromEntries(planned.balances) },
    basis: { into: target.id, moves: [source.balances, entitlements, subscriptions.map(({ id }) => id)] },
    label: "Merge",
    async apply() {
      await recordChange(context, { action: "merge", objectId: from, detail: `into ${target.id}` });
      const done = accepted(await mergeAccounts(table, from, target.id, inbox.now(), { by }), from);
      const { id, balances } = await readAccount(table, done.into, inbox.now());
      const now = Object.entries(balances).map(([unit, balance]) => `${unit}: ${textOf(balance, unit)}.`);
      return { headline: `Merged ${from} into ${id}.`, notes: now, data: { ...data, balances } };
    },
  };
});
