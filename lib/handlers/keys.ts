import * as v from "valibot";
import { FORMAT_VERSION } from "../aws/schema.js";
import { putNew } from "../aws/table.js";
import type { Inbox } from "../inbox/context.js";
import { usedKeyAt } from "../ledger/business-keys.js";
import { handlerKey } from "./plan.js";
import { effectKey } from "./run.js";

const AT_ONCE = 25;

// With no input to compare with, `welcome:dev_null` must pass as an account's name.
const MISSING_PART = /(^|[:#/])(null|NaN)($|[:#/])|\bundefined\b|\[object Object\]/;

/** A script that reads the wrong field would mark one key over and over, and every bonus would be given again. */
export const keyToMark: v.GenericSchema<string> = v.pipe(
  effectKey,
  v.check((key) => !MISSING_PART.test(key), "a key with no part missing"),
);

/** For adopters: handlers' effects with these keys happened in the previous system. Returns how many were new. */
export async function markKeysUsed(
  { table, now }: Pick<Inbox, "table" | "now">,
  keys: readonly string[],
): Promise<number> {
  let marked = 0;
  for (let start = 0; start < keys.length; start += AT_ONCE) {
    const items = keys
      .slice(start, start + AT_ONCE)
      .map((key) => ({ ...usedKeyAt(handlerKey(key)), v: FORMAT_VERSION, usedAt: now() }));
    marked += (await Promise.all(items.map((item) => putNew(table, item)))).filter(Boolean).length;
  }
  return marked;
}
