import { LONGEST_FLIGHT_MS } from "../../ledger/shifts.js";
import type { OperatorContext } from "../context.js";
import { iso } from "../phrases.js";
import { deployedRules } from "../rules.js";
import { creditsIn } from "./credits/figures.js";
import { moneyIn } from "./money.js";
import type { Period } from "./period.js";

export type Report = Awaited<ReturnType<typeof buildReport>>;

/** It writes only the closes of months that have ended. `onProgress` gets the number of accounts read. */
export async function buildReport(context: OperatorContext, period: Period, onProgress?: (read: number) => void) {
  const { timeZone = "UTC" } = context;
  const { sinceMs, untilMs = Infinity } = period;
  const now = context.inbox.now();
  // Until the deployed time zone is known, a month would be cut in the wrong place.
  await deployedRules(context);
  let read = 0;
  const [credits, money] = await Promise.all([
    creditsIn(context, period, () => onProgress?.(++read)),
    moneyIn(context, period),
  ]);
  return {
    timeZone,
    since: sinceMs === undefined ? null : iso(sinceMs),
    until: iso(Math.min(untilMs, Math.max(now, sinceMs ?? now))),
    /** False until a write that was under way at the period's end has had time to land. */
    complete: untilMs + LONGEST_FLIGHT_MS <= now,
    ...credits,
    money,
  };
}
