import { type DateOrder, parseInstant } from "../../../config/instant.js";
import { MAX_AMOUNT } from "../../../config/limits.js";
import { decimalText } from "../../money-text.js";

// Numbers and times as spreadsheets write them, or why they cannot be read.

export type ThousandsMark = "," | ".";
export type Problem = { readonly problem: string };

const SIGNED = /^(?:\((?<owed>.*)\)|(?<sign>[+\-\u2212]?)\s?(?<rest>.*))$/s;
const SCIENTIFIC = /^(?<units>\d)(?:[.,](?<decimals>\d+))?E\+?(?<exponent>\d{1,3})$/i;
/** One mark cannot be for both thousands and decimals. */
const GROUPED = /^([1-9]\d{0,2}([,. '’])(?:\d{2,3}\2)*\d{3})((?!\2)[.,]\d+)?$/;
const NO_EXPIRY = /^(never|none|n\/a|-)?$/i;
const ROUNDED = "a spreadsheet has rounded its last digits away; format the column as numbers, and save it again";

/** Without an exponent, or the marks that can only be for thousands. `wanted` is how many decimals must be known. */
function plainNumber(text: string, wanted: number, thousands?: ThousandsMark): string | Problem {
  const [, whole, mark = "", fraction = ""] = GROUPED.exec(text) ?? [];
  const couldBeDecimals = /^\d+[,.]\d+$/.test(text) && mark !== thousands;
  if (whole && !couldBeDecimals) return whole.replaceAll(mark, "") + fraction;
  const { units, decimals = "", exponent } = SCIENTIFIC.exec(text)?.groups ?? {};
  if (units === undefined) return text;
  const places = Number(exponent);
  if (decimals.length < places + wanted) return { problem: ROUNDED };
  const rest = decimals.slice(places).replace(/0+$/, "");
  return units + decimals.slice(0, places) + (rest && `.${rest}`);
}

/** A whole number. `1,000` is one or a thousand, unless `thousands` says. */
export function parseAmount(cell: string, thousands?: ThousandsMark, most = MAX_AMOUNT): number | Problem {
  const { owed, sign = "", rest = owed ?? "" } = SIGNED.exec(cell.normalize("NFKC").trim())?.groups ?? {};
  const [, mark] = /^[1-9]\d{0,2}([,.])\d{3}$/.exec(rest) ?? [];
  if (mark && !thousands) {
    return { problem: `its "${mark}" could mark thousands or decimals; remove it, or give --thousands "${mark}"` };
  }
  const plain = plainNumber(rest, 0, thousands);
  if (typeof plain === "object") return plain;
  const size = Number(/^(\d+)(?:[.,]0+)?$/.exec(plain)?.[1]);
  if (Number.isNaN(size)) return { problem: "it must be a whole number, such as 340 or -25" };
  if (size > most) return { problem: `it is beyond ${most}` };
  return size > 0 && (owed !== undefined || (sign !== "" && sign !== "+")) ? -size : size;
}

export function plainPrice(cell: string, currency: string, thousands?: ThousandsMark): string | Problem {
  return plainNumber(cell.normalize("NFKC"), decimalText(0, currency).split(".")[1]?.length ?? 0, thousands);
}

/** Nothing if the credits never expire. */
export function parseExpiry(cell: string, timeZone?: string, order?: DateOrder): number | undefined | Problem {
  if (NO_EXPIRY.test(cell)) return undefined;
  if (/^\d{5}(\.\d+)?$/.test(cell)) return { problem: "it is a spreadsheet's day number; format the column as dates" };
  const instant = parseInstant(cell, timeZone, order);
  if ("ms" in instant) return instant.ms;
  if (instant.fault === "no_zone") return { problem: "it has no time zone; set timeZone, or give --time-zone" };
  if (instant.fault !== "no_order") return instant;
  return { problem: "some countries put the day first and others the month; give --date-order dmy or mdy" };
}
