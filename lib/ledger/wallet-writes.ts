import { allOf, type Condition, updateOf } from "../aws/expression.js";
import { FORMAT, KNOWN_FORMAT } from "../aws/formats.js";
import type { Update } from "../aws/table.js";
import type { Write } from "../aws/transaction.js";
import { dueAtOf, scheduleOf } from "../credits/advance.js";
import { addTo, type Movement, type Wallet } from "../credits/wallet.js";
import { packed } from "../migrations/packing.js";
import { BALANCE, DRAWN, dueAttributes, listingAttributes, type StoredAccount } from "./account-item.js";
import { entryWrite, type LedgerEntry } from "./entries.js";
import { closedGrantKey, holdKey, movementKey, totalsKey } from "./keys.js";
import type { EntryKind } from "./kinds.js";
import { shiftsWrites } from "./shifts.js";
import type { Found, OpenedWallet } from "./traces.js";

const KINDS: Readonly<Record<Movement["cause"], EntryKind>> = {
  month: "purchase",
  expiry: "expiry",
  expiry_undone: "expiry",
  capture: "spend",
  release: "release",
  timeout: "release",
  free_plan: "bonus",
};

/** So that movements are listed after the entries of the commit that caused them in the same millisecond. */
const FIRST_MOVEMENT_POSITION = 50;

export function entryOfMovement(account: string, movement: Movement): LedgerEntry & { readonly kind: EntryKind } {
  const { cause, serial, reason = cause, at: _, ...rest } = movement;
  const deferred = cause === "month" ? -movement.amount : undefined;
  return { ...rest, key: movementKey(account, serial), account, reason, kind: KINDS[cause], deferred };
}

/** What joins the transaction that stores a wallet. */
export interface Beside {
  /** Those of the requests that changed the wallet. They are counted here, and are among the `writes`. */
  readonly entries?: readonly LedgerEntry[];
  /** Spends that landed since the read do not refuse it, as long as this holds. They count as coming after it. */
  readonly despiteSpends?: readonly Condition[];
  /** More attributes of the account. */
  readonly set?: Readonly<Record<string, unknown>>;
  readonly writes?: readonly Write[];
  committed?(): Promise<void>;
}

function stillAt(attribute: "revision" | "entryCount", read: number): Condition {
  if (read === 0) return { when: `attribute_not_exists(#${attribute})` };
  return { when: `#${attribute} = :${attribute}`, values: { [`:${attribute}`]: read } };
}

/** All of an account's item that its wallet tells, but for the sums. */
export function walletAttributes(account: string, wallet: Wallet, now: number): Record<string, unknown> {
  const pending = wallet.pending.length > 0 ? packed(wallet.pending) : undefined;
  return {
    v: FORMAT,
    account,
    ...dueAttributes(account, dueAtOf(wallet)),
    ...listingAttributes(account, now),
    schedule: packed(scheduleOf(wallet)),
    pending: pending && [pending],
    pendingBytes: pending?.length,
  };
}

/** Stores a wallet. Only one writer can succeed for each revision, so its movements need no keys of their own. */
export function walletWrites(stored: StoredAccount, wallet: OpenedWallet, beside: Beside = {}): Write[] {
  const { entries = [], writes = [], despiteSpends } = beside;
  const { id: account } = stored;
  const [revision, merges] = [stored.revision + 1, stored.formerIds.length || undefined];
  const set: Record<string, unknown> = { ...beside.set, ...walletAttributes(account, wallet, wallet.clock), revision };
  const add = new Map<string, number>();
  for (const { unit, amount } of [...wallet.movements, ...entries]) {
    addTo(add, BALANCE + unit, amount);
    addTo(add, "entryCount", 1);
  }
  for (const [unit, drawn] of stored.drawn) {
    // One too large to be exact has emptied every grant anyway.
    if (!Number.isSafeInteger(drawn)) set[DRAWN + unit] = undefined;
    else if (drawn !== 0) add.set(DRAWN + unit, -drawn);
  }
  const unchanged = allOf(
    { ...KNOWN_FORMAT, when: `attribute_not_exists(#pk) OR ${KNOWN_FORMAT.when}` },
    stillAt("revision", stored.revision),
    ...(despiteSpends ?? [stillAt("entryCount", stored.entryCount)]),
  );
  const Update = updateOf(totalsKey(account), { set, add: Object.fromEntries(add), ...unchanged });

  return [
    { guard: { kind: "account", account }, Update },
    ...wallet.movements.map((movement, position) =>
      entryWrite(entryOfMovement(account, movement), movement.at, FIRST_MOVEMENT_POSITION + position),
    ),
    ...shiftsWrites(stored, wallet),
    ...[...wallet.closed].map(([id, grant]): Write => {
      const Item = { ...closedGrantKey(account, id), v: FORMAT, account, revision, merges, grant };
      return { guard: { kind: "account", account }, Put: { Item, ...stillAsRead(wallet.traces.get(id)) } };
    }),
    ...rowChecks(account, wallet, wallet.closed),
    ...[...wallet.endedHolds].map(([id, { state, captured, at, taken }]) => ({
      Update: updateOf(holdKey(id), {
        set: { state, captured, endedAt: at, taken: captured ? packed(taken) : undefined },
      }),
    })),
    ...writes,
  ];
}

/** Two reads are no snapshot: the account may show a catch-up whose rows do not show it yet. */
function stillAsRead(found: Found | undefined): Pick<Update, "ConditionExpression" | "ExpressionAttributeValues"> {
  if (!found || "history" in found) return {};
  if (!found.row) return { ConditionExpression: "attribute_not_exists(pk)" };
  return { ConditionExpression: "revision = :read", ExpressionAttributeValues: { ":read": found.row.revision } };
}

/** That the rows which a wallet rests on are as they were read. A row that is `written` has that in its own write. */
export function rowChecks(account: string, wallet: OpenedWallet, written?: Wallet["closed"]): Write[] {
  return [...wallet.lookedUp.keys()].flatMap((id) => {
    const { ConditionExpression, ...values } = stillAsRead(wallet.traces.get(id));
    if (!ConditionExpression || written?.has(id)) return [];
    const ConditionCheck = { Key: closedGrantKey(account, id), ConditionExpression, ...values };
    return { guard: { kind: "account", account }, ConditionCheck };
  });
}
