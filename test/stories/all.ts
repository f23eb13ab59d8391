import { ACCESS, FAILED_DEBITS } from "./access.js";
import { BALANCE } from "./balance.js";
import { PARTIAL_CAPTURES } from "./captures.js";
import { CREDIT_NOTES, ONE_OFF_INVOICES } from "./credit-notes.js";
import { INVOICES } from "./invoices.js";
import { CHARGEBACKS, OTHER_SUBSCRIPTION, OVERDUE, PAID_LATE, UNPAID_CREDIT } from "./paid-access.js";
import { PAID_TIME } from "./paid-time.js";
import { PAYMENT_LINKS } from "./payment-links.js";
import { PLAN_CHANGES } from "./plan-changes.js";
import { DISPUTES, PAID_TWICE, REFUNDS } from "./reversals.js";
import { SALES } from "./sales.js";
import { STATUSES, SUBSCRIBERS } from "./subscriptions.js";
import { CUT_OVER, OWNERS, WITNESSES } from "./witnesses.js";

export const STORIES = {
  sales: SALES,
  "Payment Links": PAYMENT_LINKS,
  witnesses: WITNESSES,
  owners: OWNERS,
  "the cut-over": CUT_OVER,
  refunds: REFUNDS,
  disputes: DISPUTES,
  "orders paid twice": PAID_TWICE,
  "subscriptions' statuses": STATUSES,
  invoices: INVOICES,
  "plan changes": PLAN_CHANGES,
  "paid time": PAID_TIME,
  "credit notes": CREDIT_NOTES,
  "invoices of no subscription": ONE_OFF_INVOICES,
  "the customer's balance": BALANCE,
  "failed debits": FAILED_DEBITS,
  "partial captures": PARTIAL_CAPTURES,
  access: ACCESS,
  "access while overdue": OVERDUE,
  "access after a late payment": PAID_LATE,
  "access on credit for unpaid time": UNPAID_CREDIT,
  "access on the credit of another subscription": OTHER_SUBSCRIPTION,
  "access after a chargeback": CHARGEBACKS,
  "subscriptions' owners": SUBSCRIBERS,
};
