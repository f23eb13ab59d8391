import type { Inbox } from "../../../inbox/context.js";
import { idsOf, readStoredAccount } from "../../../ledger/account-item.js";
import { readAccount } from "../../../ledger/accounts.js";
import { allEntries } from "../../../ledger/entries.js";
import { linkedCustomers } from "../../../ledger/links.js";
import { listPurchases } from "../../../ledger/purchases.js";
import { consult } from "../../../ledger/records.js";
import type { OperatorContext, Report } from "../../context.js";
import { leadsFrom } from "../../inspect/trail/leads.js";
import { purchasesOf } from "../../inspect/trail/summaries.js";
import { isKnownAccount } from "../../inspect/trail/trail.js";
import { scanByPrefix } from "../../scan.js";
import { Clues, isAddress, texts } from "./clues.js";
import { ownersOf, Selection } from "./selection.js";
import { TRACED_PREFIXES } from "./traces.js";

// Finds all that is stored about one person. No index leads from a person to an event, so the table is read.

/** The table is read again only for a customer or an address that the last read was the first to meet. */
export const MAX_PASSES = 3;
const PURCHASES_READ_FIRST = 20;

/** It knows the account's ids and their linked customers. */
export async function selectionFor(inbox: Inbox, account: string, clues = new Clues()): Promise<Selection> {
  const accounts = idsOf(await readStoredAccount(inbox.table, account));
  for (const id of accounts) if (id.startsWith("cus_")) clues.given.add(id);
  for await (const customer of linkedCustomers(inbox.table, account)) clues.given.add(customer);
  return new Selection(inbox, { accounts }, clues);
}

/** These nearly always show every customer and address of the account, so that one read of the table is enough. */
export async function addLatestPurchases({ table, now }: Inbox, found: Selection, account: string): Promise<void> {
  const { ids } = await listPurchases(table, found.person.accounts ?? [], PURCHASES_READ_FIRST);
  const { subscriptions } = await readAccount(table, account, now());
  for (const id of [...ids, ...subscriptions.slice(0, PURCHASES_READ_FIRST).map((each) => each.id)]) {
    await found.addPurchase([id]);
  }
}

/** Entries never change, so what the app has written into them can only be pointed out. */
async function noteLedger(context: OperatorContext, found: Selection): Promise<void> {
  const { table } = context;
  const { clues, person } = found;
  const hasAddress = (text: string): boolean => clues.in(text).some(isAddress);
  const buyers = (await purchasesOf(table, [...found.objectIds])).map((each) => each.account);
  const linked = await consult(table, (books) =>
    [...clues.given, ...clues.learned].map((id) => books.get("customer", id)?.account),
  );
  for (const account of new Set(texts([...(person.accounts ?? []), person.email, ...buyers, ...linked]))) {
    if (hasAddress(account) && (await isKnownAccount(context, account))) {
      found.left.set(account, { id: account, why: "the account's id is the address, and ids are kept for good" });
      continue;
    }
    for await (const { sk, key, reason } of allEntries(table, account)) {
      const why = `an entry of ${account} has the address in its key or reason, and entries never change`;
      if (hasAddress(`${key} ${reason}`)) found.left.set(sk, { id: sk, why });
    }
  }
}

export async function findPerson(
  context: OperatorContext,
  { account, email, objectId }: { readonly account?: string; readonly email?: string; readonly objectId?: string },
  report: Report,
): Promise<Selection> {
  const { table, inbox } = context;
  const found =
    account === undefined ? new Selection(inbox, { email: email?.toLowerCase() }) : await selectionFor(inbox, account);
  if (account !== undefined) await addLatestPurchases(inbox, found, account);
  if (objectId !== undefined) {
    const ids = await leadsFrom(table, objectId);
    await found.addPurchase(ids);
    // A guest's purchase stands for its buyer. An account's does not, since the account can be named.
    if (found.clues.size === 0 || (await ownersOf(table, ids)).some(Boolean)) return found;
  }
  for (let passes = 1, known = -1; passes <= MAX_PASSES && found.clues.size > known; passes++) {
    known = found.clues.size;
    found.clues.shared.clear();
    for await (const page of scanByPrefix(table, TRACED_PREFIXES)) {
      report("Searching");
      for (const item of page) await found.see(item);
    }
    if (found.clues.size > known && passes < MAX_PASSES) continue;
    for (const pk of found.undecided) await found.decide(pk);
  }
  await noteLedger(context, found);
  return found;
}
