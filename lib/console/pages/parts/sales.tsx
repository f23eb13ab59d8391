import type { AccountSubscription } from "../../../ledger/subscriptions.js";
import type { PurchaseSummary } from "../../../operations/inspect/trail/summaries.js";
import { moneyText } from "../../../operations/money-text.js";
import { standingOf } from "../../../operations/phrases.js";
import { accountLink, purchaseLink } from "../../links.js";
import { useSession } from "../session.js";
import { Badge, Id, Time } from "./basics.js";
import { type Column, Table, TableCard } from "./table.js";

// Purchases and subscriptions, as several screens show them.

export const priceOf = ({ amountMinor, currency }: PurchaseSummary): string =>
  currency === null ? "" : moneyText(amountMinor, currency);

export function productsOf({ items, named }: PurchaseSummary): string {
  const products = items.length > 0 ? items.map(({ sku, quantity }) => ({ name: sku, quantity })) : (named ?? []);
  return products.map(({ name, quantity }) => (`${quantity}` === "1" ? name : `${quantity} × ${name}`)).join(", ");
}

export function PurchaseTable({ purchases }: { purchases: readonly PurchaseSummary[] }) {
  const owner: Column<PurchaseSummary> = {
    name: "Account",
    cell: ({ account }) => <Id id={account} to={accountLink} />,
  };
  const columns: Column<PurchaseSummary>[] = [
    { name: "Purchase", cell: ({ purchaseId }) => <Id id={purchaseId} to={purchaseLink} /> },
    { name: "Paid", cell: ({ paidAt }) => paidAt && <Time at={paidAt} /> },
    ...(new Set(purchases.map(({ account }) => account)).size > 1 ? [owner] : []),
    { name: "Product", cell: (each) => productsOf(each) || (each.orderId && `The order ${each.orderId}`) },
    { name: "Status", cell: (each) => <Badge state={standingOf(each)} /> },
    { name: "Amount", kind: "number", cell: priceOf },
  ];
  const newestFirst = purchases.toSorted((a, b) => (b.paidAt ?? "~").localeCompare(a.paidAt ?? "~", "en"));
  return <Table label="Purchases" columns={columns} items={newestFirst} />;
}

type Listed = Pick<AccountSubscription, "id" | "status"> & Partial<AccountSubscription>;

function Outlook({ status, cancelAt, trialEnd, periodEnd, paused }: Listed) {
  const { now } = useSession();
  if (status === "canceled" || status === "incomplete_expired") return <>Ended</>;
  const [text, at] = cancelAt
    ? ["Ends", cancelAt]
    : status === "trialing"
      ? ["Trial ends", trialEnd]
      : [Date.parse(periodEnd ?? "") < now ? "Was to renew" : "Renews", periodEnd];
  return (
    <>
      {at && (
        <>
          {text} <Time at={at} as="date" />
        </>
      )}
      {paused && " (collection is paused)"}
    </>
  );
}

export function SubscriptionTable({ subscriptions }: { subscriptions: readonly Listed[] }) {
  const columns: Column<Listed>[] = [
    { name: "Subscription", cell: ({ id }) => <Id id={id} to={purchaseLink} /> },
    { name: "Plan", cell: ({ items = [] }) => items.map(({ sku, price }) => sku ?? price).join(", ") },
    { name: "Status", cell: ({ status }) => <Badge state={status} /> },
    { name: "Next", cell: (each) => <Outlook {...each} /> },
  ];
  return <TableCard label="Subscriptions" columns={columns} items={subscriptions} />;
}
