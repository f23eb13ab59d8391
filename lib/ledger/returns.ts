import { updateOf } from "../aws/expression.js";
import { FORMAT } from "../aws/formats.js";
import type { Key } from "../aws/keys.js";
import { getItem, type Table } from "../aws/table.js";
import type { Write } from "../aws/transaction.js";
import { advance } from "../credits/advance.js";
import { lastOf } from "../credits/spending.js";
import { addTo, type KeptGrant, sumOf } from "../credits/wallet.js";
import { unpacked } from "../migrations/packing.js";
import { idsOf, readStoredAccount } from "./account-item.js";
import { changeAccount, MAX_STEP_WRITES, STALE, tryChange, untilSettled } from "./catch-up.js";
import { entryWrite } from "./entries.js";
import { readHold } from "./holds.js";
import { holdIdOf, requestKey, returnedKey } from "./keys.js";
import {
  answerToRepeat,
  answerWrite,
  type EntryRequest,
  entryOf,
  type FirstAnswer,
  firstUses,
  type RequestResult,
} from "./request-keys.js";
import { stretchesAround } from "./shifts.js";

// A return undoes a spend or a capture: the credits go back to the grants that they came from.

export interface ReturnRequest extends Pick<EntryRequest, "account" | "idempotencyKey" | "reason"> {
  readonly spend: string;
  /** By default, all that is left of the spend. */
  readonly amount?: number;
}

/** How much has been returned of something, and the write that adds to that if nobody else has. */
async function counterAt(table: Table, key: Key): Promise<[number, (more: number) => Write]> {
  const { returned = 0 } = (await getItem<{ returned: number }>(table, key)) ?? {};
  const asRead =
    returned === 0
      ? { when: "attribute_not_exists(#pk)" }
      : { when: "#returned = :read", values: { ":read": returned } };
  const add = (more: number): Write => ({
    guard: { kind: "version" },
    Update: updateOf(key, { set: { v: FORMAT, returned: returned + more }, ...asRead }),
  });
  return [returned, add];
}

interface Spent extends Pick<EntryRequest, "account" | "unit" | "amount">, Pick<FirstAnswer, "taken"> {
  /** The business key. */
  readonly key: string;
  readonly at: number;
  /** Of a capture. */
  readonly holdId?: string;
}

async function spentUnder(table: Table, spend: string, accounts: string[], now: number): Promise<Spent | undefined> {
  const [first] = await firstUses(table, [spend], accounts);
  if (first?.outcome !== "posted" || !first.request) return undefined;
  const { account, request, usedAt: at, taken } = first;
  const spent = { key: requestKey(account, spend), account, unit: request.unit, amount: -request.amount, at, taken };
  if (request.kind !== "hold") return request.kind === "spend" ? spent : undefined;
  const hold = await readHold(table, holdIdOf(spent.key), now);
  if (hold?.state !== "captured") return undefined;
  return { ...spent, amount: hold.captured, taken: hold.taken, at: hold.endedAt ?? at, holdId: hold.id };
}

/** A spend that read nothing shares its grants with the others between two catch-ups. Undoing the last leaves what it would. */
async function drawnWith(table: Table, spent: Spent, amount: number): Promise<[KeptGrant[], Write[]]> {
  const { account, unit, at, holdId } = spent;
  // With no grants on record, a capture's credits cannot be told from those of spends.
  if (holdId) return [[], []];
  const [parts, writes]: [KeptGrant[], Write[]] = [[], []];
  for await (const { place, drawn = [] } of stretchesAround(table, account, at)) {
    const own = drawn.filter((part) => part.unit === unit);
    if (own.length === 0) continue;
    const [returned, add] = await counterAt(table, returnedKey(account, place, unit));
    const found = lastOf(own, returned, amount - sumOf(parts, unit));
    if (found.length > 0) writes.push(add(sumOf(found, unit)));
    parts.push(...found);
    if (sumOf(parts, unit) === amount) break;
  }
  return [parts, writes];
}

/** Nothing if the account has no such spend. */
export function postReturn(table: Table, asked: ReturnRequest, now: number): Promise<RequestResult | undefined> {
  return untilSettled<RequestResult | undefined>(async () => {
    const found = await readStoredAccount(table, asked.account);
    const accounts = [...new Set([asked.account, ...idsOf(found)])];
    const spent = await spentUnder(table, asked.spend, accounts, now);
    const [returned, add] = await counterAt(table, returnedKey(spent?.key ?? ""));
    // After the count, so that a repeat which finds its own return counted finds its key too.
    const [first] = await firstUses(table, [asked.idempotencyKey], accounts);
    if (first?.request) {
      const { unit, amount } = first.request;
      return answerToRepeat({ ...asked, kind: "return", unit, amount: asked.amount ?? amount }, first);
    }
    if (!spent) return undefined;
    const { unit, holdId } = spent;
    const absence = { at: spent.at, account: spent.account };
    const left = spent.amount - returned;
    const amount = asked.amount ?? left;
    if (amount > left || left === 0) {
      const problem = `That spend took ${spent.amount}, and ${left} of it can still be returned.`;
      return { outcome: "invalid", problem };
    }

    // Its stretch may still be open. This records it, and spends that land meanwhile count as the next.
    if (!spent.taken)
      await changeAccount(table, found.id, now, ({ drawn }) => ({ result: null, beside: drawn[0] && {} }));
    const [parts, counted] = spent.taken
      ? [lastOf(unpacked(spent.taken), returned, amount), []]
      : await drawnWith(table, spent, amount);
    if (sumOf(parts, unit) < amount) {
      if ((await counterAt(table, returnedKey(spent.key)))[0] !== returned) return STALE;
      const problem =
        "An earlier release took those credits, and did not record from which grants. Give them by an adjustment.";
      return { outcome: "invalid", problem };
    }

    return tryChange<RequestResult>(table, await readStoredAccount(table, found.id), now, (wallet, { id: account }) => {
      addTo(wallet.balances, unit, amount);
      wallet.pending.push(...parts.map((back) => ({ back, absence, holdId })));
      advance(wallet, now, MAX_STEP_WRITES);
      const request = { ...asked, kind: "return", account, unit, amount } as const;
      const entry = entryOf(request);
      const writes = [answerWrite(request, now, { outcome: "posted" }), entryWrite(entry, now, 0), add(amount)];
      const beside = { entries: [entry], writes: [...writes, ...counted] };
      return { result: { outcome: "posted", entry, createdAt: now, repeat: false }, beside };
    });
  });
}
