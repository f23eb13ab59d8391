import { FORMAT } from "../aws/formats.js";
import { partition, queryAll, type Table } from "../aws/table.js";
import { transact, type Write } from "../aws/transaction.js";
import type { Records } from "../billing/records.js";
import { idsOf, readStoredAccount } from "./account-item.js";
import { linkKey, linksKey } from "./keys.js";
import { consult, loadRecords, recordCheck } from "./records.js";

// A link is the customer's record. A row under the account leads back to it, and only suggests: the record decides.

/** For the transaction that writes the customer's record. */
export function linkRowWrites(customer: string, from: string | undefined, to: string | undefined): Write[] {
  return [
    ...(from === undefined || from === to ? [] : [{ Delete: { Key: linkKey(from, customer) } }]),
    ...(to === undefined ? [] : [{ Put: { Item: { ...linkKey(to, customer), v: FORMAT, customer } } }]),
  ];
}

/** Those of the ids that were merged into the account too. */
export async function* linkedCustomers(table: Table, account: string, pageSize = 100): AsyncGenerator<string> {
  for (const id of idsOf(await readStoredAccount(table, account))) yield* linkedTo(table, id, pageSize);
}

/** Of this one id, in order. */
export async function* linkedTo(table: Table, account: string, pageSize = 100): AsyncGenerator<string> {
  const rows = queryAll<{ customer: string }>(table, { ...partition(linksKey(account)), Limit: pageSize });
  for await (const { customer } of rows)
    if ((await consult(table, (books) => books.get("customer", customer)))?.account === account) yield customer;
}

/** Nothing if the account has none, or several. */
export async function onlyLinkedCustomer(table: Table, account: string): Promise<string | undefined> {
  let only: string | undefined;
  for await (const customer of linkedCustomers(table, account, 2)) {
    if (only !== undefined) return undefined;
    only = customer;
  }
  return only;
}

/** Gives a link the row that it lacks. If the link changes meanwhile, that change writes the row. */
export async function addLinkRow(table: Table, customer: string): Promise<void> {
  for (const link of (await loadRecords(table, [{ kind: "customer", id: customer }])).values()) {
    const { account } = (link.record ?? {}) as Records["customer"];
    if (account !== undefined)
      await transact(table, [recordCheck(link), ...linkRowWrites(customer, undefined, account)]);
  }
}
