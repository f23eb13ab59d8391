import * as v from "valibot";
import type { Table } from "../../aws/table.js";
import { type Account, readAccount } from "../../ledger/accounts.js";
import { previewAdjustments } from "../../ledger/preview.js";
import { listPurchases } from "../../ledger/purchases.js";
import { answersGiven, type EntryRequest, type RequestResult } from "../../ledger/request-keys.js";
import { postRequest } from "../../ledger/requests.js";
import { balanceText } from "../balance-text.js";
import { change, type Outcome, tableOf, those } from "../change.js";
import { LISTED_AT_FIRST } from "../choices.js";
import type { OperatorContext } from "../context.js";
import { amount, flag, name, reason, storedId, text, time } from "../inputs.js";
import { purchasesOf } from "../inspect/trail/summaries.js";
import { recordChange } from "../journal.js";
import { grouped, iso, signed, some, standingOf, timeFor } from "../phrases.js";
import { Refusal } from "../refusal.js";
import { deployedRules } from "../rules.js";
import { fixedTime } from "../times.js";
import { creditsText, paidTermsIn } from "./paid-terms.js";

type Adjustment = Omit<EntryRequest, "kind" | "idempotencyKey"> & { readonly key: string };
type Answer = Extract<RequestResult, { createdAt: number }>;

const balanceIn = ({ balances }: Account, unit: string): number | undefined =>
  new Map(Object.entries(balances)).get(unit);

const requestOf = ({ key, ...rest }: Adjustment): EntryRequest => ({ ...rest, kind: "adjust", idempotencyKey: key });

function accepted(result: RequestResult, { account, key }: Adjustment): Answer {
  if (result.outcome === "invalid") throw new Refusal("usage", result.problem);
  if (result.outcome !== "key_reused") return result;
  const message = `${key} has been used for another change to ${account}. Nothing was posted.`;
  throw new Refusal("failed", message, { field: "key" });
}

/** `repeat` says that the key had posted it already. */
export async function postAdjustment(context: OperatorContext, adjustment: Adjustment): Promise<Answer> {
  const { account, unit, amount, reason, key } = adjustment;
  const request = requestOf({ ...adjustment, by: context.operator });
  const answer = accepted(await postRequest(context.table, request, context.inbox.now()), adjustment);
  const { by: operator, key: entryKey } = answer.entry;
  // The entry names its operator, so the journal's line can follow it. A repeat makes up for one that was lost.
  const detail = `${signed(amount)} ${unit}, key ${key}`;
  const line = { action: "adjust", objectId: account, detail, reason };
  if (operator !== undefined)
    await recordChange({ ...context, operator }, line, { key: entryKey, atMs: answer.createdAt });
  return answer;
}

/** An entry is for good, and a slip in either name would put it where no app looks. */
function slipIn(before: Account, unit: string): Refusal {
  const message = before.isKnown
    ? `The account ${before.id} has never held ${unit}. Its units: ${some(Object.keys(before.balances))}.`
    : `The account ${before.id} has no history here.`;
  return new Refusal("not_found", message, { override: "both names are right" });
}

/** An operator who means to make up for one of these would give its credits twice. */
async function purchasesToCome(table: Table, accounts: readonly string[]): Promise<string[]> {
  const latest = await purchasesOf(table, (await listPurchases(table, accounts, LISTED_AT_FIRST)).ids);
  return latest.filter((each) => ["waiting", "pending"].includes(standingOf(each))).map((each) => each.purchaseId);
}

const INPUT = {
  ...{ account: storedId, unit: name, amount, key: text(255), reason, expires: time, force: flag },
  ...{ source: v.optional(name), price: v.optional(name), currency: v.optional(name) },
};

export const adjust = change(INPUT, async (context, { expires, force, source, price, currency, ...input }) => {
  const { table, inbox } = context;
  const { account, unit, amount, reason } = input;
  const hint = "Give a date, such as 2027-04-01, and no span, so that a repeat asks for the same.";
  const expiresAt = expires === undefined ? undefined : fixedTime(context, expires, "expires", hint);
  const paid = paidTermsIn({ source, price, currency }, amount);
  if ("problem" in paid) throw new Refusal("usage", paid.problem, { field: paid.field });
  if (currency && !price) throw new Refusal("usage", "A currency needs its price.", { field: "price" });
  const adjustment = { ...input, ...paid, expiresAt };
  const request = requestOf(adjustment);
  const asked = { ...adjustment, expiresAt: expiresAt === undefined ? undefined : iso(expiresAt) };
  const what = `${creditsText(adjustment, context)} for ${account}`;

  const resultOf = async ({ repeat, createdAt }: Answer): Promise<Outcome> => {
    const balance = balanceIn(await readAccount(table, account, inbox.now()), unit);
    const earlier = `This key posted ${what} at ${timeFor(context, createdAt)}, so nothing changed`;
    const headline = `${repeat ? earlier : `Posted ${what}`}. The balance is ${grouped(balance ?? 0)}.`;
    return { headline, data: { ...asked, repeat, createdAt: iso(createdAt), balance } };
  };
  const apply = async (): Promise<Outcome> => resultOf(await postAdjustment(context, adjustment));
  const before = await readAccount(table, account, inbox.now());
  const ids = [...new Set([account, before.id, ...before.formerIds])];
  const first = (await answersGiven(table, [request], ids)).get(request);
  if (first) return { ...(await resultOf(accepted(first, adjustment))), apply };

  const isNewUnit = balanceIn(before, unit) === undefined;
  // A unit that has left the configuration can still be corrected where it is held.
  const rules = isNewUnit ? await deployedRules(context) : undefined;
  const { problems, balances } = await previewAdjustments(table, account, [request], inbox.now(), { rules });
  if (problems[0] !== undefined) throw new Refusal("usage", problems[0]);
  if (isNewUnit && !force) throw slipIn(before, unit);
  const balance = balances.get(unit) ?? 0;
  const toCome = amount > 0 ? await purchasesToCome(table, ids) : [];
  return {
    headline: `Would post ${what}.`,
    tone: amount > 0 ? "plain" : "bad",
    tables: tableOf(
      ["Balance now", "Change", "Balance after"],
      [[balanceText({ usable: balance - amount }), signed(amount), balanceText({ usable: balance })]],
    ),
    notes: [`The entry is kept for good, with the reason “${reason}”.`],
    warnings: those(
      balance < 0 && "That leaves the balance below zero, so the account can spend nothing.",
      toCome.length > 0 && `The account has unfinished purchases, which will grant on top of this: ${some(toCome)}.`,
    ),
    data: { ...asked, balance },
    basis: { id: before.id, leavesDebt: balance < 0 },
    label: `${amount > 0 ? "Give" : "Take"} ${grouped(Math.abs(amount))} ${unit}`,
    apply,
  };
});
