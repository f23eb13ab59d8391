import type { Key } from "../../../aws/keys.js";
import { getItem, type Table } from "../../../aws/table.js";
import { Books } from "../../../billing/books.js";
import type { Inbox } from "../../../inbox/context.js";
import { eventKey, readEvent, unpacked } from "../../../inbox/event-item.js";
import { consult } from "../../../ledger/records.js";
import { isEvent, isRow, listedUnder } from "../../inspect/search.js";
import { idsOfKind, objectsOf, relatedTo } from "../../inspect/trail/related.js";
import { purchasesOf, subscriptionsIn } from "../../inspect/trail/summaries.js";
import { buyerIn, Clues, cluesIn, isAddress } from "./clues.js";
import { type Chosen, forwardedIn } from "./metadata.js";
import { type Trace, traceOf } from "./traces.js";

// Whether an item is one person's. The command and the API's background search both decide by this.
//
// A purchase is taken whole or left whole, by whose it is now. What only mentions the person's customer or address
// waits until the whole table has been read, since any purchase in it may show that those are another's too.

/** Something that mentions the person, and that an erasure does not change. */
export interface Leftover {
  readonly id: string;
  readonly why: string;
}

/** The ids of an account, or an address. With neither, a guest who is known by the purchases that are added. */
interface Person {
  readonly accounts?: readonly string[];
  readonly email?: string;
}

/** What the search has reached so far. */
export class Selection {
  readonly chosen = new Map<string, Chosen>();
  readonly left = new Map<string, Leftover>();
  /** The partition keys of the items that wait for `decide`. */
  readonly undecided = new Set<string>();
  readonly objectIds = new Set<string>();
  readonly clues: Clues;
  readonly person: Person;
  readonly #inbox: Inbox;

  constructor(inbox: Inbox, person: Person = {}, clues = new Clues()) {
    [this.#inbox, this.person, this.clues] = [inbox, person, clues];
    if (person.email !== undefined) clues.given.add(person.email);
  }

  readonly #isOwn = (account?: string | null): boolean => !!account && !!this.person.accounts?.includes(account);

  /** An event that came before its purchase had an account does not name it. So each purchase is taken whole. */
  async addPurchase(ids: readonly string[]): Promise<void> {
    if (ids.every((id) => this.objectIds.has(id))) return;
    const { table } = this.#inbox;
    const { accounts } = this.person;
    // The read of the table comes to each of an account's invoices by itself.
    const { objectIds, records } = await relatedTo(table, ids, accounts ? 0 : Infinity);
    const others = new Set<string>();
    for (const { kind, id, record } of records.values()) {
      // A purchase can have moved to another buyer, and a subscription can have had two.
      const owners = accounts && kind !== "order" ? await ownersOf(table, [id]) : [];
      if (owners.some(Boolean) && !owners.some(this.#isOwn)) {
        for (const each of objectsOf(new Books(records), { kind, id })) others.add(each);
        continue;
      }
      this.#choose(forwardedIn(kind, id, record));
      const facts = record && "facts" in record ? record.facts : {};
      if ("customer" in facts && facts.customer) this.#learn([facts.customer.value]);
    }
    for (const objectId of objectIds) {
      if (this.objectIds.has(objectId) || others.has(objectId)) continue;
      this.objectIds.add(objectId);
      for await (const each of listedUnder(table, objectId)) {
        if (isEvent(each) || isRow(each)) this.#choose({ ...each, kind: isEvent(each) ? "events" : "rows" });
        const event = isEvent(each) && (await readEvent(table, each.id));
        if (event) this.#learn(buyerIn(unpacked(event).object), objectId);
      }
    }
  }

  /** Give it every item of the table. */
  async see(stored: Key): Promise<void> {
    const trace = this.#traceOf(stored);
    if (!trace) return;
    const { item, ids, named, buyer, row } = trace;
    const { accounts, email } = this.person;
    if (item && this.clues.in(row?.key ?? "").some(isAddress)) {
      this.left.set(`key ${item.id}`, { id: item.id, why: "its key holds the address, and stops a repeat" });
    }
    if (this.chosen.has(item?.id ?? "")) return;
    if (this.chosen.has(row?.eventId ?? "")) return this.#choose(item);
    const clues = this.clues.in(trace.text);
    const isOfOwnPurchase = ids.some((id) => this.objectIds.has(id));
    if (clues.length === 0 && !isOfOwnPurchase && !this.#isOwn(named)) return;

    const owners = await ownersOf(this.#inbox.table, ids);
    const owner = owners.find(Boolean) ?? named;
    const isSale = owners.length > 0;
    // An address alone does not make a guest's purchase an account's, but a link does.
    const isGiven = clues.some((clue) => this.clues.given.has(clue)) && (isSale || !accounts);
    if (accounts && owner ? [owner, ...owners].some(this.#isOwn) : isOfOwnPurchase || isGiven) return this.#take(trace);
    if (email === undefined ? !owner && !isSale : !(isSale && buyer.some(isAddress))) {
      this.undecided.add(stored.pk);
      return;
    }
    for (const clue of clues) this.clues.shared.add(clue);
    for (const clue of this.#isOwn(named) ? clues : []) this.clues.moved.add(clue);
    if (item?.kind === "events" || clues.some(isAddress)) {
      this.#leave(item, `it is about ${owner ? `the account ${owner}` : "another purchase with no account"}`);
    }
  }

  /** After a read of the whole table that has met no new clue. It settles one of the undecided. */
  async decide(pk: string): Promise<void> {
    const { table } = this.#inbox;
    this.undecided.delete(pk);
    const stored = await getItem<Key>(table, { pk, sk: "-" });
    const trace = stored && this.#traceOf(stored);
    if (!trace) return;
    const { item, text, row } = trace;
    // A job is whose its event is, though it may hold no more than an address.
    const event = row?.eventId === undefined ? undefined : await getItem<Key>(table, eventKey(row.eventId));
    const mentioned = cluesIn(`${text} ${event && this.#traceOf(event)?.text}`);
    const customers = mentioned.filter((clue) => !isAddress(clue));
    const links = await consult(table, (books) => customers.flatMap((id) => books.get("customer", id)?.account ?? []));
    const isLinkedToOther = this.person.email === undefined && !links.every(this.#isOwn);
    const isOthers = isLinkedToOther || customers.some((clue) => this.clues.isOthers(clue));
    if (!isOthers && this.clues.in(text).some((clue) => !this.clues.isOthers(clue))) await this.#take(trace);
    else this.#leave(item, "its customer or address is somebody else's too");
  }

  /** One item that cannot be read must not stop every erasure. */
  #traceOf(stored: Key): Trace | undefined {
    try {
      return traceOf(stored, this.#inbox.settings.metadataKeys);
    } catch {
      this.left.set(stored.pk, { id: stored.pk, why: "it cannot be read" });
      return undefined;
    }
  }

  async #take({ item, ids, buyer }: Trace): Promise<void> {
    this.#choose(item);
    this.#learn(buyer, ids[0]);
    await this.addPurchase(ids);
  }

  #choose(item: Chosen | undefined): void {
    if (!item) return;
    this.chosen.set(item.id, { kind: item.kind, id: item.id, receivedAt: item.receivedAt });
    this.left.delete(item.id);
  }

  #leave(item: Chosen | undefined, why: string): void {
    if (item && !this.chosen.has(item.id)) this.left.set(item.id, { id: item.id, why });
  }

  /** Nothing is learned of a buyer who merely mentions the address that was asked for. */
  #learn(buyer: readonly string[], objectId?: string): void {
    const { email } = this.person;
    if (email !== undefined && !buyer.includes(email)) return;
    for (const clue of buyer)
      (email !== undefined && clue === objectId ? this.clues.given : this.clues.learned).add(clue);
  }
}

/** Whose a purchase is now, or else its subscription. Null is a buyer who is not known. */
export async function ownersOf(table: Table, ids: readonly string[]): Promise<(string | null)[]> {
  const { records } = await relatedTo(table, ids, 0);
  const purchases = await purchasesOf(table, idsOfKind(records, "session", "payment", "invoice"));
  const sales = purchases.filter(({ paidAt, account }) => paidAt !== null || account !== null);
  const isOwned = sales.some(({ account }) => account !== null);
  return [...sales, ...(isOwned ? [] : subscriptionsIn(records))].map(({ account }) => account);
}
