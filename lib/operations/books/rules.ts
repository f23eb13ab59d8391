import type { Rules } from "../../billing/changes.js";
import { settingsOf } from "../../config/settings.js";
import type { OperatorContext } from "../context.js";

/** A purchase keeps the terms that it was granted under, so a catalog only names the products of the others. */
export async function rulesForReading({ hasConfig, settings }: OperatorContext): Promise<Rules> {
  return hasConfig ? settings() : settingsOf({ catalog: {} });
}
