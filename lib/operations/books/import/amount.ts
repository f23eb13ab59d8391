import { MAX_AMOUNT } from "../../../config/limits.js";

export type ThousandsMark = "," | ".";

const SIGNED = /^(?:\((?<owed>.*)\)|(?<sign>[+\-\u2212]?)\s?(?<rest>.*))$/s;
const SCIENTIFIC = /^(?<units>\d)(?:[.,](?<decimals>\d+))?E\+?(?<exponent>\d{1,3})$/i;

/** A whole number as spreadsheets write it, or why not. `1,000` is one or a thousand, unless `thousands` says. */
export function parseAmount(
  text: string,
  thousands?: ThousandsMark,
  most = MAX_AMOUNT,
): number | { readonly problem: string } {
  const { owed, sign = "", rest = owed ?? "" } = SIGNED.exec(text.normalize("NFKC").trim())?.groups ?? {};
  const [, , mark] = /^([1-9]\d{0,2})([,.])\d{3}$/.exec(rest) ?? [];
  if (mark && !thousands) {
    return { problem: `its "${mark}" could mark thousands or decimals; remove it, or give --thousands "${mark}"` };
  }
  const { units, decimals = "", exponent } = SCIENTIFIC.exec(rest)?.groups ?? {};
  const places = Number(exponent);
  if (decimals.length < places) {
    return {
      problem: "a spreadsheet has rounded its last digits away; format the column as numbers, and save it again",
    };
  }
  // The zeros around it keep its point from passing for a mark of thousands.
  const plain = units ? `0${units}${decimals.slice(0, places)}.${decimals.slice(places)}0` : rest;
  const digits = mark ? groupOrDecimals(rest, mark === thousands) : wholePart(plain);
  if (digits === undefined) return { problem: "it must be a whole number, such as 340 or -25" };
  const size = Number(digits.replace(/\D/g, ""));
  if (size > most) return { problem: `it is beyond ${most}` };
  return size > 0 && (owed !== undefined || (sign !== "" && sign !== "+")) ? -size : size;
}

function groupOrDecimals(text: string, isGroup: boolean): string | undefined {
  if (isGroup) return text;
  return text.endsWith("000") ? text.slice(0, -4) : undefined;
}

/** Digits, in groups or not, before decimals that are all zeros. One mark cannot be of both kinds. */
function wholePart(text: string): string | undefined {
  const grouped = /^([1-9]\d{0,2}([,. '’])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,]0+)?$/.exec(text);
  return (grouped ?? /^(\d+)(?:[.,]0+)?$/.exec(text))?.[1];
}
