import { type DateOrder, parseInstant } from "../../../config/instant.js";

type Problem = { readonly problem: string };

const NO_EXPIRY = /^(never|none|n\/a|-)?$/i;

/** A time as spreadsheets write it, or why not. Nothing if the credits never expire. */
export function parseExpiry(cell: string, timeZone?: string, order?: DateOrder): number | undefined | Problem {
  if (NO_EXPIRY.test(cell)) return undefined;
  if (/^\d{5}(\.\d+)?$/.test(cell)) return { problem: "it is a spreadsheet's day number; format the column as dates" };
  const instant = parseInstant(cell, timeZone, order);
  if ("ms" in instant) return instant.ms;
  if (instant.fault === "no_zone") return { problem: "it has no time zone; set timeZone, or give --time-zone" };
  if (instant.fault !== "no_order") return instant;
  return { problem: "some countries put the day first and others the month; give --date-order dmy or mdy" };
}
