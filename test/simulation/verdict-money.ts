import { withKind } from "../../lib/ledger/kinds.js";
import { auditProblems } from "../money/operator.js";
import { requireAccess } from "../money/properties/access.js";
import { requireCash } from "../money/properties/books.js";
import { requireLasting, requireNoDebt } from "../money/properties/idle.js";
import { creditedToBalance, requireWorth } from "../money/properties/one-price.js";
import { requireValue } from "../money/properties/value.js";
import { keptAfterChargeback, toleranceOfLine } from "../money/tolerance.js";
import { creditsOf } from "../shops/catalog.js";
import { total } from "../shops/stripe/account.js";
import { DAY, SECOND, Violation } from "./scheduler.js";
import { accountsOf, editedTerms } from "./shop.js";

// The properties of ../money that one run can decide, applied to a history with faults. They go by the cash in the model
// of Stripe, and each says through `count` when it has had something to judge.

/** The properties take an account or a customer that is alone at Stripe, so this shows them only these `customers`. */
function viewOf(world, stripe, customers) {
  const { history, rulings, observer: product, edit } = world;
  const all = (kind) => customers.flatMap((customer) => stripe.all(kind, customer));
  const inOrder = rulings.toSorted((a, b) => a.stamp - b.stamp);
  const isVoid = (...objects) => inOrder.findLast(({ id }) => objects.some((each) => each?.id === id))?.voided;
  const voidSubscriptions = all("subscription").filter((each) => isVoid(each));
  // An operator may restore one invoice of a void subscription. To restore the subscription only lifts its own void.
  const isVoidInvoice = (each) =>
    isVoid(each, each.payment, ...voidSubscriptions.filter((subscription) => subscription === each.subscription));
  const voided = new Set([
    ...voidSubscriptions,
    ...all("invoice")
      .filter(isVoidInvoice)
      .flatMap(({ lines }) => lines),
    ...all("sale").filter((sale) => isVoid(sale, ...sale.payments)),
  ]);
  const require = (holds, check, detail) => {
    if (!holds) throw new Violation(check, `${customers.map(({ id }) => id).join(" and ")}: ${detail}`);
  };
  const { shop, terms } = history;
  const soldOn = { get: (line) => (line.paidAt ?? line.invoice?.paidAt) && terms };
  return { stripe, product, shop, terms, raised: edit && editedTerms(world), all, voided, soldOn, require };
}

/** The share of its price that went back a second time: to the balance by a credit note, and also to the card. */
function lostTwice({ yen, notes, payment }) {
  const toBalance = creditedToBalance({ notes });
  if (!payment || toBalance === 0) return 0;
  // A refund that fails, or a dispute that is won, has taken credits meanwhile.
  const disputed = payment.dispute?.yen ?? 0;
  const toCard =
    payment.yen - keptAfterChargeback(payment.yen - total(payment.refunds, (each) => each.yen) - disputed, disputed);
  const before = total(notes, (note) => (note.isBefore ? note.yen : 0));
  return Math.max(0, before + toBalance + toCard - yen) / yen;
}

/**
 * The points that an invoice may take beyond what it gave, at the dearest catalog so far. Each line that it hands back
 * may be rounded, and its months be of unequal length.
 */
export function mayTakeBeyond(world, invoiceId) {
  const { history, timeline, edit } = world;
  const terms = edit ? editedTerms(world) : history.terms;
  const worthOf = ({ price }) => creditsOf(price, history.shop, terms);
  const invoice = timeline.stripe.objects.get(invoiceId);
  const pointsOf = (line) => worthOf(line) * line.quantity * line.share;
  const backs = invoice.lines.filter(({ share }) => share < 0);
  const handedBack = total(backs, (line) => toleranceOfLine(history.shop, line, worthOf) - pointsOf(line));
  return handedBack + Math.ceil(lostTwice(invoice) * Math.max(0, total(invoice.lines, pointsOf)));
}

const customersOf = (stripe, account) => [...stripe.customers.values()].filter((each) => each.account === account);

/** A shop that cut over may take back credits that its previous system gave. */
function isIdle({ auditor, history }, account) {
  const isUse = ({ kind, amount }) => kind === "spend" || (kind === "adjustment" && amount < 0);
  return !history.shop.cutOver && !auditor.account(account).entries.some(isUse);
}

/** At any moment when all that has happened at Stripe has taken effect. */
export async function judgeAccounts(world, stripe) {
  const { auditor, observer, count } = world;
  for (const account of accountsOf(world.history)) {
    const customers = customersOf(stripe, account);
    const view = viewOf(world, stripe, customers);
    if (view.all("payment_intent").length + view.all("invoice").length + view.all("sale").length === 0) continue;
    const entries = auditor.account(account).entries.map(withKind);
    const shown = await observer.account(account);
    if (isIdle(world, account)) {
      requireNoDebt(shown, view);
      if (entries.length > 0) count("idle: never below zero");
    }
    for (const judged of requireAccess(shown, view)) count(`access: ${judged}`);
    for (const customer of customers) {
      const judged = requireWorth(viewOf(world, stripe, [customer]), entries);
      if (judged) count(`one-price: ${judged}`);
    }
  }
}

/** Once all has settled. */
export async function judgeShop(world) {
  const { history, timeline, observer, auditor, count, edit } = world;
  const { stripe } = timeline;
  const view = viewOf(world, stripe, [...stripe.customers.values()]);
  if (view.all("invoice").some(({ balanceBefore, yen }) => balanceBefore > 0 && yen > 0))
    count("the customer's balance paid for an invoice");
  if (await requireCash(view)) count("books: the cash");
  const hasOnePrice = !edit && !history.steps.some(({ does, isMetered }) => does === "coupon" || isMetered);
  for (const judged of await requireValue(view, accountsOf(history), hasOnePrice)) count(`value: ${judged}`);
  const problems = await auditProblems(observer);
  view.require(problems.length === 0, "audit", JSON.stringify(problems));
  if (auditor.accountIds().length > 0) count("audit");

  for (const account of accountsOf(history)) {
    const { entries } = auditor.account(account);
    if (edit || !isIdle(world, account) || entries.length === 0 || entries.some(({ kind }) => kind === "adjustment"))
      continue;
    const { balance } = await observer.after(800 * DAY).account(account);
    requireLasting(balance, viewOf(world, stripe, customersOf(stripe, account)));
    count("idle: what lasts");
  }
}

/** Whether the table has taken in, and finished with, all that Stripe, the app and the operator have said so far. */
function isQuiet({ scheduler: { now }, timeline, auditor: { events }, rulings, lost, linked, edit }) {
  const hasCome = ({ event: { id }, atMs }) => atMs > now || events.has(id) || events.has(`${id}_thin`) || lost.has(id);
  return (
    timeline.events.every(hasCome) &&
    [...events.values()].every(({ state }) => state === "processed") &&
    timeline.links.every((link) => link.atMs > now || linked.has(link)) &&
    rulings.every(({ isMade }) => isMade) &&
    !edit?.andReprice
  );
}

/** In each lull between Stripe's events, the accounts are judged if the faults have let everything through by its end. */
export function planLooks(world) {
  const { scheduler, timeline, count } = world;
  for (const [position, { atMs }] of timeline.events.entries()) {
    if (!(atMs - timeline.events[position - 1]?.atMs > 40 * SECOND)) continue;
    scheduler.after(atMs - scheduler.now - 2 * SECOND, async () => {
      if (!isQuiet(world)) return;
      count("the money was judged in mid-history");
      await judgeAccounts(world, world.stripeNow());
    });
  }
}
