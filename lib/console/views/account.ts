import * as v from "valibot";
import { PLACE } from "../../ledger/entries.js";
import { those } from "../../operations/change.js";
import { storedId } from "../../operations/inputs.js";
import { accessDetails, upcomingDetails } from "../../operations/inspect/details.js";
import { readHoldings } from "../../operations/inspect/holdings.js";
import { readHistory, readStatement } from "../../operations/inspect/statement.js";
import { adviceFor } from "../../operations/inspect/trail/advice.js";
import { trailOf } from "../../operations/inspect/trail/trail.js";
import { onAccount, unbackedText, unpaidText } from "../../operations/inspect/trail/verdict.js";
import { accountAt } from "../../operations/rules.js";
import { stepsFor } from "../steps.js";
import { salesIn } from "./trail.js";
import { view } from "./view.js";

const byId = { id: storedId };

export const account = view(byId, async (context, { id }) => {
  const { table, inbox } = context;
  const found = await accountAt(table, id, inbox.now());
  const holdings = await readHoldings(table, found.id, inbox.now());
  const [upcoming, access] = [upcomingDetails(found, holdings, context), accessDetails(holdings, context)];
  const verdict = found.isKnown ? onAccount(found) : `${found.id} has no history here.`;
  const hasFreePlan = !found.isKnown && Object.keys(found.balances).length + found.entitlements.length > 0;
  const notes = those(hasFreePlan && `Like any account, it has the free plan: ${onAccount(found)}`, holdings.topUps);
  return { ...found, verdict, notes, upcoming, access };
});

/** What an account has bought, and what is stuck. From the table alone, so that it costs no call to Stripe. */
export const sales = view(byId, async (context, { id }) => {
  const trail = await trailOf(context.table, id, context.inbox.now(), { isGlance: true });
  const steps = stepsFor(context, await adviceFor(context, trail));
  const remarks = those(
    ...trail.subscriptions.map((each) => each.unpaidPeriods.length > 0 && `${each.id} ${unpaidText(each, context)}`),
    ...trail.purchases.map((each) => each.unbackedMinor > 0 && `Of ${each.purchaseId}, ${unbackedText(each)}`),
  );
  // The trail also has an order of the same number, and purchases that have moved to another account.
  const owners = [null, id, ...(trail.accounts.find((each) => each.id === id)?.formerIds ?? [])];
  const isOwn = ({ account }: { account: string | null }): boolean => owners.includes(account);
  const own = { ...trail, purchases: trail.purchases.filter(isOwn), subscriptions: trail.subscriptions.filter(isOwn) };
  // A step may say the same.
  const unsaid = remarks.filter((text) => !steps.some(({ why }) => why?.startsWith(text)));
  return { ...salesIn(context, own), hasOlder: trail.hasOlderPurchases, steps, remarks: unsaid };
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
