import pMap from "p-map";
import * as v from "valibot";
import { FORMAT } from "../aws/formats.js";
import { joinKey } from "../aws/keys.js";
import { putNew, type Table } from "../aws/table.js";
import { text } from "../config/checks.js";
import { handlerKey, usedKeyAt } from "../ledger/keys.js";

const AT_ONCE = 25;

export const effectKey: v.GenericSchema<string> = text(1000);

/** Of a bonus that follows its purchase to a new owner. It is permanent, so never change its spelling. */
export function handedBonusKey(key: string, owner: string): string {
  return joinKey("handler", key, owner);
}

/** What a template makes of a missing field. All such effects would share one key, and only the first would happen. */
const MISSING_PART = /(?<![A-Za-z\d])(undefined|null|NaN)(?![A-Za-z\d])|\[object Object\]/;
/** With no input to compare with, only whole parts count: `welcome:dev_null` must pass as an account's name. */
const MISSING_WHOLE_PART = /(^|[:#/])(null|NaN)($|[:#/])|\bundefined\b|\[object Object\]/;

/** The input's own text is no missing part: an account may well be called `dev_null`. */
export function hasMissingPart(key: string, input: unknown): boolean {
  if (!MISSING_PART.test(key)) return false;
  const account = (input as { data?: { account?: unknown } }).data?.account;
  // Front ends often send the bare word as metadata, and it would excuse every key.
  const isOwnText = (each: string): boolean => each === account || each.replace(MISSING_PART, "") !== "";
  const given = textsIn(input).filter((each) => MISSING_PART.test(each) && isOwnText(each));
  return MISSING_PART.test(given.reduce((rest, each) => rest.replaceAll(each, "x"), key));
}

function textsIn(value: unknown): string[] {
  return typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(textsIn);
}

/** A script that reads the wrong field would mark one key over and over, and every bonus would be given again. */
export const keyToMark: v.GenericSchema<string> = v.pipe(
  effectKey,
  v.check((key) => !MISSING_WHOLE_PART.test(key), "a key with no part missing"),
);

/** For adopters: handlers' effects with these keys happened in the previous system. Returns how many were new. */
export async function markKeysUsed(
  { table, now }: { readonly table: Table; now(): number },
  keys: readonly string[],
): Promise<number> {
  const items = keys.map((key) => ({ ...usedKeyAt(handlerKey(key)), v: FORMAT, usedAt: now() }));
  return (await pMap(items, (item) => putNew(table, item), { concurrency: AT_ONCE })).filter(Boolean).length;
}
