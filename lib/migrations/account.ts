import { pendingAt } from "../credits/advance.js";
import { placeOf } from "../credits/changes.js";
import type { Grant } from "../credits/grant.js";
import {
  type Change,
  EMPTY_SCHEDULE,
  type Gift,
  type KeptGrant,
  type OpenHold,
  type Pending,
  type Renewal,
  type Schedule,
  sumOf,
  totalId,
} from "../credits/wallet.js";
import { freeCreditsIn, type History, historyOf } from "./account-history.js";
import type { OtherItems, StoredItem } from "./migration.js";
import { packed } from "./packing.js";

// Format 2 kept lots: all the credits of one unit, subscription and expiry together. Each is split among the purchases
// that made it, the newest first, since spends take the oldest. What no purchase explains stays one shared grant.

type Share = Omit<KeptGrant, "id" | "source">;
type OldHold = Omit<OpenHold, "parts"> & { readonly parts: readonly Share[] };
type Redating = { readonly from: Share; readonly to: Share };

type OldChange = { readonly at: number } & (
  | { readonly share: Share }
  | { readonly redating: Redating }
  | { readonly draw: Pick<Share, "unit" | "amount"> }
  | { readonly renewal: Renewal }
  | { readonly gift: Gift }
);

interface OldSchedule extends Omit<Schedule, "grants" | "waits" | "passes" | "holds"> {
  readonly lots: Share[];
  readonly months: Share[];
  readonly holds: OldHold[];
}

/** A closed lot's row is kept under this. */
export function lotIdOf({ expiresAt, unit, subscriptionId }: Omit<Share, "amount">): string {
  return JSON.stringify([expiresAt, unit, subscriptionId]);
}

function wholeLot(share: Share, source: Grant["source"] = "paid"): KeptGrant {
  return { ...share, id: lotIdOf(share) + (share.usableAt ?? ""), source, shared: true };
}

/** Each call uses up some of what the purchases gave. The oldest grant comes first. */
function splitter({ grants, isWhole }: History): (share: Share, at: number) => KeptGrant[] {
  const unclaimed = new Map(grants.map((grant) => [grant, grant.amount]));
  return (share, at) => {
    let left = share.amount;
    const parts = grants.toReversed().flatMap((grant) => {
      const begins = (grant.usableAt ?? 0) > at ? grant.usableAt : undefined;
      const fits = lotIdOf(grant) === lotIdOf(share) && (share.usableAt ? grant.usableAt === share.usableAt : !begins);
      const amount = fits ? Math.min(left, unclaimed.get(grant) ?? 0) : 0;
      if (amount <= 0) return [];
      left -= amount;
      unclaimed.set(grant, (unclaimed.get(grant) ?? 0) - amount);
      return { ...share, id: grant.id, purchaseId: grant.purchaseId, source: grant.source, amount };
    });
    const wasGiven = isWhole && left > 0 && share.subscriptionId === undefined && share.usableAt === undefined;
    return [
      ...(left === 0 ? [] : [wholeLot({ ...share, amount: left }, wasGiven ? "free" : "paid")]),
      ...parts.reverse(),
    ];
  };
}

/** By lot: what is left after the spends since the last catch-up, and by unit what those took beyond the lots. */
function afterSpends(item: StoredItem, lots: readonly Share[]): [Map<string, number>, (unit: string) => number] {
  const beyond = new Map<string, number>();
  const restOf = (unit: string): number => beyond.get(unit) ?? Number(item[`drawn:${unit}`] ?? 0);
  const left = lots.map((lot): [string, number] => {
    const taken = Math.max(0, Math.min(restOf(lot.unit), lot.amount));
    beyond.set(lot.unit, restOf(lot.unit) - taken);
    return [lotIdOf(lot), lot.amount - taken];
  });
  return [new Map(left), restOf];
}

/** A pending change of dates becomes two changes of amounts, and takes along what is on hold. */
async function withoutRedatings(item: StoredItem, old: OldSchedule, others: OtherItems): Promise<OldChange[]> {
  const pending = ((item.pending ?? []) as string[]).map((text): OldChange => JSON.parse(text));
  if (!pending.some((change) => "redating" in change)) return pending;
  const [left] = afterSpends(item, old.lots);
  for await (const { lot } of others.all("lots", item.account as string))
    left.set(lotIdOf(lot as Share), (lot as Share).amount);
  const counted = (share: Share, at: number): OldChange => {
    if (share.usableAt === undefined) left.set(lotIdOf(share), (left.get(lotIdOf(share)) ?? 0) + share.amount);
    return { share, at };
  };
  return pending.flatMap((change) => {
    if (!("redating" in change)) return "share" in change ? counted(change.share, change.at) : change;
    const { from, to } = change.redating;
    const amount = Math.min(left.get(lotIdOf(from)) ?? 0, from.amount);
    let unmoved = from.amount - amount;
    for (const [position, hold] of old.holds.entries()) {
      const parts = hold.parts.map((part) => {
        if (lotIdOf(part) !== lotIdOf(from) || part.amount > unmoved) return part;
        unmoved -= part.amount;
        return { ...to, amount: part.amount };
      });
      old.holds[position] = { ...hold, parts };
    }
    return [counted({ ...from, amount: -amount }, change.at), counted({ ...to, amount }, change.at)];
  });
}

/** It is made due, so that whatever writes to it next stores all this first. */
export async function accountWithGrants(item: StoredItem, others: OtherItems): Promise<StoredItem> {
  const stored = item.schedule === undefined ? undefined : JSON.parse(item.schedule as string);
  const old: OldSchedule = stored ?? { ...EMPTY_SCHEDULE, lots: [], months: [], holds: [] };
  const oldPending = await withoutRedatings(item, old, others);
  const shares = oldPending.flatMap((change) => ("share" in change ? change.share : []));
  const history = await historyOf(item, others, stored !== undefined || shares.length > 0);
  const split = splitter(history);

  const changesOf = (change: OldChange): Change[] => {
    if (!("share" in change))
      return "draw" in change ? [{ draw: change.draw }] : "gift" in change ? [{ gift: change.gift }] : [];
    return split(change.share, change.at).map(({ shared: _, ...grant }) => ({ grant }));
  };
  const commits = [...new Set(oldPending.map(({ at }) => at))];
  const pending: Pending[] = commits.flatMap((at) =>
    pendingAt(at, oldPending.filter((each) => each.at === at).flatMap(changesOf)),
  );
  const grants = new Map(
    [...old.months, ...old.lots].flatMap((share) => split(share, old.clock)).map((grant) => [grant.id, grant]),
  );

  // The spends since the last catch-up are still to be drawn, so the free total starts with what they will take of it.
  const [left, drawnBeyond] = afterSpends(item, old.lots);
  const lots = old.lots.map((lot) => ({ ...lot, amount: left.get(lotIdOf(lot)) ?? 0 }));
  const heldInLots = old.holds.flatMap(({ parts }) => parts);
  const dated = [...lots, ...heldInLots, ...shares.filter((share) => share.expiresAt && !share.usableAt)];
  const free = freeCreditsIn(history, item, (unit) => sumOf(dated, unit) - sumOf(old.holds, unit));

  const holds = old.holds.map(({ parts, ...hold }): OpenHold => {
    const taken = parts.flatMap((part) => {
      const mayBeClosed = !left.has(lotIdOf(part)) && (part.expiresAt ?? 0) <= old.closedThrough;
      const from = mayBeClosed ? [wholeLot(part)] : split(part, old.clock);
      for (const grant of from) {
        // A change of nothing brings a closed lot back to the item, where a grant that is on hold must be.
        if (mayBeClosed) pending.unshift({ at: old.clock, grant: { ...grant, amount: 0 } });
        else if (!grants.has(grant.id)) grants.set(grant.id, { ...grant, amount: 0 });
      }
      return from.map(({ id, amount }) => ({ id, amount }));
    });
    const lasting = hold.amount - sumOf(parts, hold.unit);
    const ofFree = Math.min(lasting, free.get(hold.unit) ?? 0);
    if (ofFree > 0) free.set(hold.unit, (free.get(hold.unit) ?? 0) - ofFree);
    const totals = [
      { id: totalId("free", hold.unit), amount: ofFree },
      { id: totalId("paid", hold.unit), amount: lasting - ofFree },
    ];
    return { ...hold, parts: [...taken, ...totals.filter(({ amount }) => amount > 0)] };
  });
  for (const [unit, amount] of free) {
    const id = totalId("free", unit);
    grants.set(id, { id, unit, source: "free", amount: amount + drawnBeyond(unit) });
  }

  // One that came with a pending share follows from that share.
  const told = oldPending.flatMap((change) => ("renewal" in change ? change.renewal : []));
  const renewals = [
    ...old.renewals,
    ...told.filter(({ renewsAt }) => !shares.some((each) => each.renewsAt === renewsAt)),
  ];
  const { lots: _, months: __, ...kept } = old;
  const schedule: Schedule = { ...EMPTY_SCHEDULE, ...kept, grants: [...grants.values()], renewals, holds };
  const coming = pending.flatMap((change) => ("grant" in change ? { ...change.grant, id: placeOf(change.grant) } : []));
  return {
    ...item,
    schedule: packed(schedule),
    pending: [packed(pending)],
    dueAt: 0,
    opening: [...schedule.grants, ...coming],
  };
}

export function closedLot({ lot, ...row }: StoredItem): StoredItem {
  return { ...row, grant: { ...wholeLot(lot as Share), ended: true }, isOpening: true };
}
