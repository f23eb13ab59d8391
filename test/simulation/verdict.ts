import { CUT_OVER, catalogOf } from "../shops/catalog.js";
import { isGiven } from "./account-auditor.js";
import { soldAroundEdit } from "./calm.js";
import { keptOf, pointsOfSale, predict, sum } from "./model.js";
import { SECOND } from "./scheduler.js";
import { accountsOf, BONUS, editedTerms } from "./shop.js";
import { between, same } from "./verdict-checks.js";
import { comparePoints } from "./verdict-credits.js";

// Compares what the API and the receiver show with the model, and with a calm run.

const byId = (a, b) => a.id.localeCompare(b.id);

function modelOf({ timeline, history, rulings }) {
  return predict(timeline.truth(), {
    catalog: catalogOf(history.shop, history.terms),
    accounts: accountsOf(history),
    byCustomer: history.shop.byCustomer,
    grantsFrom: history.shop.cutOver ? timeline.stripe.start + CUT_OVER : 0,
    rulings: rulings.toSorted((a, b) => a.stamp - b.stamp),
  });
}

/** A sale that was on its way during a catalog edit may have either catalog's terms, but never a mix. */
function termsFor(world, { paidAt }) {
  const { edit, history } = world;
  if (!edit) return [history.terms];
  const edited = editedTerms(world);
  if (edit.andReprice || edit.wasAllGranted) return [edit.andReprice ? edited : history.terms];
  return paidAt * SECOND > edit.atMs ? [edited] : [history.terms, edited];
}

/** The calm run takes each invoice's catalog on trust, so this checks that it could have had it. */
function compareTerms(world, purchases) {
  for (const { id, isEdited } of soldAroundEdit(world)) {
    const invoice = purchases.find((purchase) => purchase.invoice?.id === id);
    const allowed = invoice ? termsFor(world, invoice).map((terms) => terms !== world.history.terms) : [isEdited];
    same(`whether ${id} has the edited catalog's terms`, isEdited, allowed.includes(isEdited) ? isEdited : allowed[0]);
  }
}

/** Whoever else had it on the way has nothing of it now. */
function compareSale(world, sale) {
  for (const id of accountsOf(world.history)) {
    const given = world.auditor.account(id).total((entry) => isGiven(entry) && sale.ids.includes(entry.purchaseId));
    const catalogs = termsFor(world, sale).map((terms) => catalogOf(world.history.shop, terms));
    const allowed = catalogs.map((catalog) => (id === sale.account ? pointsOfSale(sale, catalog) : 0));
    same(`what ${sale.id} gave ${id}`, given, allowed.includes(given) ? given : allowed[0]);
  }
}

export async function compareWithModel(world, calm) {
  const get = (path) => world.observer.call("GET", `/v1/${path}`);
  const [model, shown] = [modelOf(world), new Map()];
  for (const { id } of model.purchases) shown.set(id, await get(`purchases/-?id=${id}`));
  const purchases = model.purchases.map((purchase) => ({ ...purchase, ...tellingOf(world, purchase) }));

  compareBooks(world, purchases);
  for (const sale of purchases.filter(({ invoice }) => !invoice)) compareSale(world, sale);
  compareTerms(world, purchases);
  for (const [id, expected] of Object.entries(model.accounts)) {
    const account = await get(`accounts/-?id=${id}`);
    comparePoints(world, id, calm.accounts[id], account);
    compareAccess(id, expected, calm.accounts[id], account);
    compareBonuses(id, world.history.givesBonuses ? purchases : [], calm, account.balances);
  }
  const strangers = world.auditor.accountIds().filter((id) => id !== "shop" && !(id in model.accounts));
  same("who else has entries", strangers, []);
  same("the count of completed Sessions", (await get("accounts/-?id=shop")).balances.visits ?? 0, model.visits);
  for (const { id, state, captured } of world.holds) {
    const hold = await get(`holds/${id}`);
    same(`the hold ${id}`, [hold.state, hold.captured], [state, captured]);
  }
  for (const purchase of purchases) comparePurchase(world, purchase, shown.get(purchase.id));
  const known = purchases.flatMap(({ ids }) => ids);
  const lows = world.received.filter(({ type }) => type === "balance.low");
  same("the number of balance.low ids", new Set(lows.map(({ id }) => id)).size, world.auditor.lowCrossings);
  const untrue = world.received.filter((call) => !lows.includes(call) && !known.includes(call.purchaseId));
  same("what was told of no purchase", untrue, []);
  const journaled = world.table.items("journal").filter(({ action }) => action === "adjust");
  same("the number of adjustments in the journal", journaled.length, world.adjustments.length);
}

function compareBooks({ table }, purchases) {
  const entries = table.items("money#").flatMap((item) => item.entries);
  const booked = (some) => sum(some.map(({ amountMinor }) => amountMinor));
  const kept = (some) => sum(some.map(({ cash, voided }) => (voided ? 0 : cash)));
  for (const purchase of purchases) {
    const own = entries.filter(({ id }) => purchase.ids.includes(id));
    same(`the money booked for ${purchase.id}`, booked(own), kept([purchase]));
  }
  same("all the money in the books", booked(entries), kept(purchases));
}

/** Whether its `purchase.paid` must have been sent, and whether it may have been. */
function tellingOf({ history, timeline }, { isOwed, mayGoUntold, voided, lastPaidAt }) {
  // An order's second payment may be known before the first, which came before the cut-over.
  const seemedOwed = history.shop.cutOver === true && lastPaidAt >= timeline.stripe.start + CUT_OVER;
  return { mustBeTold: isOwed && !mayGoUntold && !voided, mayBeTold: isOwed || seemedOwed };
}

function compareAccess(id, expected, calm, { entitlements, subscriptions }) {
  same(`${id}'s entitlements`, entitlements, calm.entitlements);
  const beyondModel = calm.entitlements.filter((name) => expected.mayAlsoHave.includes(name));
  same(`${id}'s entitlements`, entitlements, [...new Set([...expected.entitlements, ...beyondModel])].sort());
  const listed = expected.subscriptions.flatMap(({ shown, mayGoUnlisted }) =>
    !mayGoUnlisted || subscriptions.some((each) => each.id === shown.id) ? shown : [],
  );
  same(`${id}'s subscriptions`, subscriptions.toSorted(byId), listed.sort(byId));
}

function compareBonuses(id, purchases, { unpaidCredits }, { stars = 0, gifts = 0 }) {
  const bonusOf = (some) => sum(some.map((purchase) => keptOf(BONUS, purchase)));
  const named = ({ account, alsoNamed }) => [account, ...alsoNamed];
  const surely = purchases.filter((purchase) => purchase.mustBeTold && named(purchase).every((each) => each === id));
  const perhaps = purchases.filter((purchase) => purchase.mayBeTold && named(purchase).includes(id));
  // A tied bonus follows its purchase, so an invoice that cost nothing and counts for nothing leaves none.
  const own = purchases
    .filter(({ account, isOwed, voided }) => account === id && isOwed && !voided)
    .filter((purchase) => purchase.price > 0 || !unpaidCredits.includes(purchase.id));
  between(`${id}'s tied bonus`, stars, bonusOf(own.filter(({ mustBeTold }) => mustBeTold)), bonusOf(own));
  between(`${id}'s welcome gift`, gifts, Math.min(1, surely.length), Math.min(1, perhaps.length));
}

function comparePurchase({ received }, purchase, shown) {
  const { id, ids, status, lost, voided, mayBeToldTwice, mustBeTold, mayBeTold } = purchase;
  same(`the purchase ${id}`, [shown.status, shown.lostMinor, shown.voided], [status, lost, voided]);
  for (const type of ["purchase.paid", "receipt"]) {
    const calls = received.filter((call) => call.type === type && ids.includes(call.purchaseId));
    const distinct = (field) => new Set(calls.map((call) => call[field])).size;
    const most = mayBeToldTwice ? distinct("purchaseId") : Number(mayBeTold);
    between(`the number of ${type} ids for ${id}`, distinct("id"), Number(mustBeTold), most);
  }
}
