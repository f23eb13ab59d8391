import * as v from "valibot";
import { PLACE } from "../../ledger/entries.js";
import { listPurchases } from "../../ledger/purchases.js";
import { those } from "../../operations/change.js";
import { storedId } from "../../operations/inputs.js";
import { readHoldings } from "../../operations/inspect/holdings.js";
import { readHistory, readStatement } from "../../operations/inspect/statement.js";
import { adviceFor } from "../../operations/inspect/trail/advice.js";
import { purchasesOf } from "../../operations/inspect/trail/summaries.js";
import { trailOf } from "../../operations/inspect/trail/trail.js";
import { unbackedText, unpaidText } from "../../operations/inspect/trail/verdict.js";
import { accountAt } from "../../operations/rules.js";
import { stepsFor } from "../steps.js";
import { view } from "./view.js";

const MAX_PURCHASES = 20;

const byId = { id: storedId };

export const account = view(byId, async ({ table, inbox }, { id }) => {
  const found = await accountAt(table, id, inbox.now());
  const [{ holds, months, access, topUps }, { ids, next }] = await Promise.all([
    readHoldings(table, found.id, inbox.now()),
    listPurchases(table, [found.id, ...found.formerIds], MAX_PURCHASES),
  ]);
  const purchases = await purchasesOf(table, ids);
  return { ...found, holds, months, access, topUps, purchases, hasOlderPurchases: next !== undefined };
});

/** From the table alone, so that opening an account costs no call to Stripe. */
export const stuck = view(byId, async (context, { id }) => {
  const trail = await trailOf(context.table, id, context.inbox.now(), { skipsOlderEntries: true });
  const steps = stepsFor(context, await adviceFor(context, trail));
  const remarks = [
    ...trail.subscriptions.map(
      (each) => each.unpaidPeriods.length > 0 && `${each.id} ${unpaidText(each, context.timeZone)}`,
    ),
    ...trail.purchases.map((each) => each.unbackedMinor > 0 && `Of ${each.purchaseId}, ${unbackedText(each)}`),
  ];
  // A step may say the same.
  return { steps, remarks: those(...remarks).filter((text) => !steps.some(({ why }) => why?.startsWith(text))) };
});

const CURSOR_RULE = "This page of entries is not one that the console linked to.";
const cursor = v.pipe(
  v.string(),
  v.parseJson(undefined, CURSOR_RULE),
  v.object({
    after: v.pipe(v.string(), v.regex(PLACE, CURSOR_RULE)),
    balances: v.nullable(v.array(v.tuple([v.string(), v.pipe(v.number(), v.integer())]))),
  }),
);

export const entries = view({ id: storedId, cursor: v.optional(cursor) }, async (context, input) => {
  const { lines, next } = await readStatement(context, input.id, input.cursor);
  return { lines, next: next && JSON.stringify(next) };
});

export const history = view(byId, (context, { id }) => readHistory(context, id));
