import type { Rules } from "../billing/changes.js";
import { settingsOf } from "../config/settings.js";
import { type DeployedRules, readRules } from "../sweeper/deployed-rules.js";
import type { OperatorContext, Refusal } from "./context.js";

/** The billing rules as the sweeper last stored them, which is within a minute of a deploy. */
export async function deployedRules({ table }: OperatorContext): Promise<DeployedRules | Refusal> {
  return (await readRules(table)) ?? { refusal: "rules_unknown" };
}

/** A granted purchase keeps its own terms, so the books can be read even before the sweeper has stored the rules. */
export async function rulesForReading({ table, hasConfig, settings }: OperatorContext): Promise<Rules> {
  return (await readRules(table)) ?? (hasConfig ? settings() : settingsOf({ catalog: {} }));
}
