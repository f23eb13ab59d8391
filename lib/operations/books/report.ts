import { LONGEST_FLIGHT_MS } from "../../ledger/shifts.js";
import type { OperatorContext } from "../context.js";
import { iso } from "../phrases.js";
import { deployedRules } from "../rules.js";
import { type CreditsReport, creditsIn } from "./credits/figures.js";
import { type CurrencyReport, moneyIn } from "./money.js";
import type { Period } from "./period.js";

export interface Report extends CreditsReport {
  readonly timeZone: string;
  readonly since: string | null;
  readonly until: string;
  /** False until a write that was under way at the period's end has had time to land. */
  readonly complete: boolean;
  readonly money: Record<string, CurrencyReport>;
}

/** It writes only the closes of months that have ended. `tell` gets the number of accounts read. */
export async function buildReport(
  context: OperatorContext,
  period: Period,
  tell?: (read: number) => void,
): Promise<Report> {
  const { timeZone = "UTC" } = context;
  const { sinceMs, untilMs = Infinity } = period;
  const now = context.inbox.now();
  // Until the deployed time zone is known, a month would be cut in the wrong place.
  await deployedRules(context);
  let read = 0;
  const [credits, money] = await Promise.all([
    creditsIn(context, period, () => tell?.(++read)),
    moneyIn(context, period),
  ]);
  const [since, until] = [
    sinceMs === undefined ? null : iso(sinceMs),
    iso(Math.min(untilMs, Math.max(now, sinceMs ?? 0))),
  ];
  return { timeZone, since, until, complete: untilMs + LONGEST_FLIGHT_MS <= now, ...credits, money };
}
