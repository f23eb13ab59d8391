import { type DeployedRules, readRules } from "../sweeper/deployed-rules.js";
import type { OperatorContext, Refusal } from "./context.js";

/** The billing rules as the sweeper last stored them, which is within a minute of a deploy. */
export async function deployedRules({ table }: OperatorContext): Promise<DeployedRules | Refusal> {
  return (await readRules(table)) ?? { refusal: "rules_unknown" };
}
