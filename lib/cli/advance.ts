import { readSecret } from "../aws/secrets.js";
import { CLOCK_PATH } from "../local/clock-route.js";
import { timeText } from "../operations/phrases.js";
import { futureTime } from "../operations/times.js";
import { connect } from "./connect.js";
import type { DeploymentFlags } from "./flags.js";
import { invocation } from "./hints.js";
import { CliError, report } from "./output.js";

export async function advance(words: readonly string[], flags: DeploymentFlags): Promise<void> {
  if (!flags.local) {
    const locally = invocation(["advance", ...words], { local: true });
    throw new CliError("usage", `Only the local runner's clock can be moved. Run: ${locally}`);
  }
  const { apiUrl, secrets, inbox, timeZone } = await connect(flags);
  const [token] = await readSecret(secrets.client, secrets.ids["api-token"]);
  const response = await fetch(apiUrl + CLOCK_PATH, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ now: new Date(futureTime({ inbox, timeZone }, words.join(" "))) }),
    redirect: "manual",
  });
  const { now, error } = (await response.json()) as { now: string; error?: { message: string } };
  if (error) throw new CliError(response.status === 400 ? "usage" : "failed", error.message);
  report(flags, { now }, () => [
    `The runner's clock shows ${timeText(Date.parse(now), timeZone)}, and runs on from there.`,
  ]);
}
