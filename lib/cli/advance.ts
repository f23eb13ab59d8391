import { readSecret } from "../aws/secrets.js";
import { parseInstant } from "../config/instant.js";
import { monthsLater } from "../local/clock.js";
import { CLOCK_PATH } from "../local/clock-route.js";
import { timeText } from "../operations/phrases.js";
import { connect } from "./connect.js";
import { type DeploymentFlags, invocation, spanMs } from "./flags.js";
import { CliError, report } from "./output.js";

const CALENDAR_SPAN = /^(?<count>\d{1,4})\s*(?:(?<months>mo|months?)|y|years?)$/i;

/** Where a span or a time, as it was typed, takes a clock that shows `nowMs`. */
export function destinationOf(input: string, nowMs: number): number {
  const text = input.normalize("NFKC").trim().replace(/^\+/, "");
  const calendar = CALENDAR_SPAN.exec(text)?.groups;
  const span = calendar
    ? monthsLater(nowMs, Number(calendar.count) * (calendar.months ? 1 : 12)) - nowMs
    : spanMs(text);
  if (span === 0 || /^-|\bago$/i.test(text)) throw new CliError("usage", "The clock only moves forward.");
  if (span !== undefined) return nowMs + span;
  const instant = parseInstant(text);
  if ("ms" in instant) return instant.ms;
  throw new CliError("usage", `Give a span such as 90m, 12h, 31d, 1mo or 1y. For a time, ${instant.problem}.`);
}

export async function advance(words: readonly string[], flags: DeploymentFlags): Promise<void> {
  if (!flags.local) {
    throw new CliError(
      "usage",
      `Only the local runner's clock can be moved. Run: ${invocation("advance 31d --local")}`,
    );
  }
  const { apiUrl, secrets, inbox } = await connect(flags);
  const [token] = await readSecret(secrets.client, secrets.ids["api-token"]);
  const response = await fetch(apiUrl + CLOCK_PATH, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ now: new Date(destinationOf(words.join(" "), inbox.now())) }),
    redirect: "manual",
  });
  const { now, error } = (await response.json()) as { now: string; error?: { message: string } };
  if (error) throw new CliError(response.status === 400 ? "usage" : "failed", error.message);
  report(flags, { now }, () => [`The runner's clock shows ${timeText(Date.parse(now))}, and runs on from there.`]);
}
