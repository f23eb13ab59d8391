import { FORMAT } from "../aws/formats.js";
import { getItem, type Table } from "../aws/table.js";
import type { Write } from "../aws/transaction.js";
import { advance } from "../credits/advance.js";
import { endHold } from "../credits/holds.js";
import type { HoldEnding, OpenHold } from "../credits/wallet.js";
import { readStoredAccount } from "./account-item.js";
import { catchUp, MAX_STEP_WRITES, STALE, tryChange, untilSettled } from "./catch-up.js";
import type { LedgerEntry } from "./entries.js";
import { holdKey } from "./keys.js";
import type { AfterSpending } from "./request-keys.js";

// An open hold is on its account's item. Its row says whose it is and, for good, how it ended.

/** The reason of a hold that was given none. Its capture then says `capture`. */
export const NO_REASON = "hold";

export interface Hold extends Omit<OpenHold, "parts"> {
  readonly account: string;
  readonly reason: string;
  readonly state: "open" | HoldEnding["state"];
  readonly captured: number;
  readonly createdAt: number;
  readonly endedAt?: number;
  /** The grants that its capture took from. */
  readonly taken?: Uint8Array;
}

export interface EndResult {
  /** `other_ending`: it had ended in another way. `too_much`: the capture is above the hold. */
  readonly outcome: "ended" | "repeat" | "other_ending" | "too_much";
  readonly hold: Hold;
}

export function newHoldWrite({ parts: _, ...open }: OpenHold, entry: LedgerEntry, createdAt: number): Write {
  const { account, reason } = entry;
  const hold: Hold = { ...open, account, reason, state: "open", captured: 0, createdAt };
  return { Put: { Item: { ...hold, ...holdKey(hold.id), v: FORMAT } } };
}

/** A timeout is posted before it is shown, so that no function with a slower clock can capture after that. */
export async function readHold(table: Table, id: string, now: number): Promise<Hold | undefined> {
  const hold = await getItem<Hold>(table, holdKey(id));
  if (hold?.state !== "open" || hold.timesOutAt > now) return hold;
  await catchUp(table, hold.account, now);
  return getItem(table, holdKey(id));
}

/** A capture, a release and the timeout each need the account's revision, so only one of them ends the hold. */
export function requestEnding(
  table: Table,
  id: string,
  ending: HoldEnding,
  now: number,
  overdraw = false,
  afterCapture?: AfterSpending,
): Promise<EndResult | undefined> {
  return untilSettled<EndResult | undefined>(async () => {
    const hold = await readHold(table, id, now);
    if (!hold) return undefined;
    if (ending.captured > hold.amount && !overdraw) return { outcome: "too_much", hold };
    if (hold.state !== "open") {
      const isRepeat = hold.state === ending.state && hold.captured === ending.captured;
      return { outcome: isRepeat ? "repeat" : "other_ending", hold };
    }

    const found = await readStoredAccount(table, hold.account);
    return tryChange<EndResult | typeof STALE>(table, found, now, (wallet, stored) => {
      const open = wallet.holds.find((each) => each.id === id);
      // Once this catch-up is stored, the row says how it ended.
      if (!open) return { result: STALE, beside: {} };
      endHold(wallet, open, ending, hold.reason === NO_REASON ? undefined : hold.reason);
      advance(wallet, now, MAX_STEP_WRITES);
      const topUp = ending.captured > 0 ? afterCapture?.(stored, wallet, [{ unit: hold.unit }]) : undefined;
      return { result: { outcome: "ended", hold: { ...hold, ...ending, endedAt: wallet.clock } }, beside: topUp ?? {} };
    });
  });
}
