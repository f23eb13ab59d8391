import type { Rules } from "../../billing/changes.js";
import { settingsOf } from "../../config/settings.js";
import { readRules } from "../../sweeper/deployed-rules.js";
import type { OperatorContext } from "../context.js";

/** A granted purchase keeps its own terms, so the books can be read even before the sweeper has stored the rules. */
export async function rulesForReading({ table, hasConfig, settings }: OperatorContext): Promise<Rules> {
  return (await readRules(table)) ?? (hasConfig ? settings() : settingsOf({ catalog: {} }));
}
