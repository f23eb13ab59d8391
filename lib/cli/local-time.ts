import type { Command } from "commander";
import { type DeploymentFlags, spanMs } from "./flags.js";

/** Their times select what Stripe made, and Stripe's clock does not move. */
const ON_STRIPES_CLOCK = ["backfill", "reconcile"];

function countsFromNow(input: string): boolean {
  const text = input.normalize("NFKC").trim();
  return /^now$/i.test(text) || spanMs(text) !== undefined;
}

/** Makes `--since 2h` count back from a local runner's clock, which is not known yet when the flags are parsed. */
export function followLocalClock(command: Command): void {
  for (const each of command.commands) if (!ON_STRIPES_CLOCK.includes(each.name())) followLocalClock(each);
  for (const name of ["since", "until"]) {
    if (!command.options.some((option) => option.name() === name)) continue;
    let isRelative = false;
    command.on(`option:${name}`, (text: string) => {
      isRelative = countsFromNow(text);
    });
    command.hook("preAction", async () => {
      const [flags, ms] = [command.opts<DeploymentFlags>(), command.getOptionValue(name)];
      if (!flags.local || !isRelative || typeof ms !== "number") return;
      const [{ findRunner }, { savedAheadMs }] = await Promise.all([
        import("./connect.js"),
        import("../local/clock.js"),
      ]);
      const { clockFile } = await findRunner(flags);
      if (clockFile) command.setOptionValue(name, ms + savedAheadMs(clockFile));
    });
  }
}
