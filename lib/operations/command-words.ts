import type { Action } from "./context.js";

/** Where an action is not its command's name. */
const COMMANDS: Partial<Record<Action["action"], string>> = {
  storeKey: "secret set stripe-key",
  previewBackfill: "backfill --dry-run",
  listEvents: "events",
  listRows: "outbox list",
  showRow: "outbox show",
  resend: "outbox resend",
  enable: "outbox enable",
};

/** A word in capitals is for the user to fill in. */
const PLACEHOLDERS = { account: "ACCOUNT", sku: "SKU", quantity: "N", reason: "REASON" };

/** An action as the command line takes it. */
export function commandWords(step: Action): readonly string[] {
  if (step.action === "run") return step.words;
  const { action, why: _, id = [], ids = [], kind, target, queue, askFor = [], ...input } = Object(step);
  const asked: (keyof typeof PLACEHOLDERS)[] = action === "void" ? ["reason"] : askFor;
  const values = { ...input, [kind === "job" ? "job" : "destination"]: target, outbox: queue === "outbox" };
  const flags = Object.entries(values).flatMap(([name, value]) => {
    const flag = `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
    return value === true ? [flag] : value ? [flag, `${value}`] : [];
  });
  const command = (COMMANDS[step.action] ?? step.action).split(" ");
  return [command, id, ids, flags, ...asked.map((name) => [`--${name}`, PLACEHOLDERS[name]])].flat();
}
