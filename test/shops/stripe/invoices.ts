import { total } from "./account.js";
import { keptOf, newPayment, refund, succeed } from "./payments.js";
import { DAY } from "./prices.js";

// An invoice's life. Its subscription hears of each outcome through `onOutcome`.

export function draft(stripe, subscription, reason, lines) {
  const fields = { subscription, reason, lines, status: "draft", yen: total(lines, ({ yen }) => yen), notes: [] };
  const invoice = stripe.create("invoice", "in", subscription.customer, fields);
  for (const [at, line] of lines.entries()) Object.assign(line, { invoice, id: `il_${invoice.id.slice(3)}_${at}` });
  return invoice;
}

function describe({ price, quantity, yen, share }) {
  const part = Math.abs(share) === 1 || price.isMetered ? "" : ` for ${Math.abs(share).toFixed(3)}`;
  return `${share < 0 ? "unused " : ""}${quantity === 1 ? "" : `${quantity} × `}${price.name}${part} ¥${yen}`;
}

/** The balance pays first, and takes any total below zero. It is used now, whether or not the rest is ever paid. */
export function finalize(stripe, invoice) {
  const { customer, yen } = invoice;
  const balanceBefore = customer.balance;
  customer.balance = Math.max(0, balanceBefore - yen);
  Object.assign(invoice, {
    status: "open",
    number: `${customer.name}-${`${++customer.billed}`.padStart(4, "0")}`,
    finalizedAt: stripe.now,
    isOnTerms: customer.method === "terms",
    dueYen: Math.max(0, yen - balanceBefore),
    balanceBefore,
    balanceAfter: customer.balance,
  });
  invoice.subscription.latest = invoice;
  const balance = balanceBefore === customer.balance ? "" : `; balance ¥${balanceBefore} to ¥${customer.balance}`;
  stripe.tell(`${invoice.id} bills ${invoice.lines.map(describe).join(", ")}${balance}`);
  stripe.emit("invoice.finalized", invoice);
  if (invoice.dueYen === 0) markPaid(stripe, invoice);
  else collect(stripe, invoice, customer.method);
}

function collect(stripe, invoice, method) {
  const isDebit = method === "debit" || method === "bouncing debit";
  const fields = { invoice, yen: invoice.dueYen, method: isDebit ? "us_bank_account" : "card" };
  const payment = newPayment(stripe, invoice.customer, fields);
  invoice.payment = payment;
  if (method === "card") return pay(stripe, invoice);
  if (method === "declined card") return fail(stripe, invoice);
  if (method === "terms") {
    payment.status = "requires_confirmation";
    return stripe.schedule(stripe.now + 30 * DAY, () => {
      if (invoice.status === "open") invoice.subscription.onOutcome(invoice, "overdue");
    });
  }
  payment.status = "processing";
  stripe.emit("payment_intent.processing", payment);
  stripe.schedule(stripe.now + 5 * DAY, () => (method === "debit" ? pay : fail)(stripe, invoice));
}

/** Stripe lets nobody touch an invoice while its debit is on the way. */
export const isOwed = ({ status, payment }) => status === "open" && payment.status !== "processing";

export function pay(stripe, invoice) {
  const { payment, customer } = invoice;
  payment.yen = invoice.dueYen;
  stripe.tell(`${invoice.id} is paid with ¥${payment.yen}`);
  succeed(stripe, payment);
  markPaid(stripe, invoice);
  stripe.emit("invoice_payment.paid", stripe.create("invoice_payment", "inpay", customer, { payment }));
}

function markPaid(stripe, invoice) {
  Object.assign(invoice, { status: "paid", paidAt: stripe.now });
  stripe.emit("invoice.paid", invoice);
  invoice.subscription.onOutcome(invoice, "paid");
}

function fail(stripe, invoice) {
  invoice.payment.status = "requires_payment_method";
  stripe.tell(`the payment of ${invoice.id} fails`);
  stripe.emit("payment_intent.payment_failed", invoice.payment);
  stripe.emit("invoice.payment_failed", invoice);
  invoice.subscription.onOutcome(invoice, "failed");
}

/** What the balance had paid of it goes back there. */
export function voidInvoice(stripe, invoice) {
  const { customer, payment } = invoice;
  Object.assign(invoice, { status: "void", voidedAt: stripe.now });
  customer.balance += invoice.balanceBefore - invoice.balanceAfter;
  payment.status = "canceled";
  stripe.tell(`${invoice.id} is voided${customer.balance ? `; balance ¥${customer.balance}` : ""}`);
  stripe.emit("payment_intent.canceled", payment);
  stripe.emit("invoice.voided", invoice);
  invoice.subscription.onOutcome(invoice, "void");
}

/** The most that a further note can credit. A seller does not credit what it has refunded or lost to the bank. */
function creditable(invoice, line, toCard) {
  const { payment, notes, yen, dueYen, status } = invoice;
  const named = notes.filter((note) => note.line === line);
  const ofLine = line ? line.yen - total(named, (note) => note.yen) : Infinity;
  if (status !== "paid") return isOwed(invoice) ? Math.min(ofLine, dueYen) : 0;
  const hasCash = payment?.status === "succeeded";
  if (payment?.dispute || (toCard && !hasCash)) return 0;
  const gone =
    total(notes, (note) => note.yen - (note.refund?.yen ?? 0)) + (hasCash ? payment.yen - keptOf(payment) : 0);
  return Math.min(ofLine, yen - gone, toCard ? keptOf(payment) : Infinity);
}

/** Before payment it lowers what is due. Afterwards the share `toCard` is refunded, and the rest goes to the balance. */
export function creditNote(stripe, invoice, { share, line, toCard = 0 }) {
  const { customer } = invoice;
  const yen = Math.round(creditable(invoice, line, toCard) * share);
  if (yen <= 0) return;
  const isBefore = invoice.status === "open";
  stripe.tell(`a note credits ¥${yen} of ${invoice.id}${line ? `, on its line of ${line.price.name}` : ""}`);
  const note = stripe.create("credit_note", "cn", customer, { invoice, yen, line, isBefore });
  invoice.notes.push(note);
  const refunded = isBefore ? 0 : Math.floor(yen * toCard);
  if (refunded > 0) note.refund = refund(stripe, invoice.payment, refunded);
  if (isBefore) invoice.dueYen -= yen;
  else customer.balance += yen - refunded;
  stripe.emit("credit_note.created", note);
  if (!isBefore || invoice.dueYen > 0) return;
  invoice.payment.status = "canceled";
  markPaid(stripe, invoice);
}

/** Stripe allows it only while the invoice is open. */
export function voidNote(stripe, note) {
  const { invoice, yen } = note;
  note.isVoid = true;
  invoice.notes.splice(invoice.notes.indexOf(note), 1);
  invoice.dueYen += yen;
  stripe.tell(`the note of ¥${yen} is voided`);
  stripe.emit("credit_note.voided", note);
}
