import { CLOCK_PATH } from "../local/clock.js";
import { timeText } from "../operations/phrases.js";
import { futureTime } from "../operations/times.js";
import { connect } from "./connect.js";
import type { DeploymentFlags } from "./flags.js";
import { invocation } from "./hints.js";
import { CliError, report } from "./output.js";
import { storedValues } from "./secrets/store.js";

export async function advance(words: readonly string[], flags: DeploymentFlags): Promise<void> {
  if (!flags.local) {
    const locally = invocation(["advance", ...words], { local: true });
    throw new CliError("usage", `Only the local runner's clock can be moved. Run: ${locally}`);
  }
  const context = await connect(flags);
  const [token] = await storedValues(context, "api-token");
  const response = await fetch(context.apiUrl + CLOCK_PATH, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ now: new Date(futureTime(context, words.join(" "))) }),
    redirect: "manual",
  });
  const { now, error } = (await response.json()) as { now: string; error?: { message: string } };
  if (error) throw new CliError(response.status === 400 ? "usage" : "failed", error.message);
  const time = timeText(Date.parse(now), context.timeZone);
  report(flags, { now }, () => [`The runner's clock shows ${time}, and runs on from there.`]);
}
