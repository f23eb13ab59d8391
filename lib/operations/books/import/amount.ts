import { MAX_AMOUNT } from "../../../config/limits.js";
import { decimalText } from "../../money-text.js";

export type ThousandsMark = "," | ".";

const SIGNED = /^(?:\((?<owed>.*)\)|(?<sign>[+\-\u2212]?)\s?(?<rest>.*))$/s;
const SCIENTIFIC = /^(?<units>\d)(?:[.,](?<decimals>\d+))?E\+?(?<exponent>\d{1,3})$/i;
const GROUPED_PRICE = /^([1-9]\d{0,2}([,. '’])(?:\d{2,3}\2)*\d{3})((?!\2)[.,]\d+)?$/;

type Problem = { readonly problem: string };

/** A whole number as spreadsheets write it, or why not. `1,000` is one or a thousand, unless `thousands` says. */
export function parseAmount(text: string, thousands?: ThousandsMark, most = MAX_AMOUNT): number | Problem {
  const { owed, sign = "", rest = owed ?? "" } = SIGNED.exec(text.normalize("NFKC").trim())?.groups ?? {};
  const [, , mark] = /^([1-9]\d{0,2})([,.])\d{3}$/.exec(rest) ?? [];
  if (mark && !thousands) {
    return { problem: `its "${mark}" could mark thousands or decimals; remove it, or give --thousands "${mark}"` };
  }
  const plain = writtenOut(rest, 0);
  if (typeof plain === "object") return plain;
  const digits = mark ? groupOrDecimals(rest, mark === thousands) : wholePart(plain);
  const isFraction = plain !== rest && plain.includes(".");
  if (digits === undefined || isFraction) return { problem: "it must be a whole number, such as 340 or -25" };
  const size = Number(digits.replace(/\D/g, ""));
  if (size > most) return { problem: `it is beyond ${most}` };
  return size > 0 && (owed !== undefined || (sign !== "" && sign !== "+")) ? -size : size;
}

/** Without an exponent. `wanted` is how many decimals must be known. */
function writtenOut(text: string, wanted: number): string | Problem {
  const { units, decimals = "", exponent } = SCIENTIFIC.exec(text)?.groups ?? {};
  if (units === undefined) return text;
  const places = Number(exponent);
  if (decimals.length < places + wanted) {
    return {
      problem: "a spreadsheet has rounded its last digits away; format the column as numbers, and save it again",
    };
  }
  const fraction = decimals.slice(places).replace(/0+$/, "");
  return units + decimals.slice(0, places) + (fraction && `.${fraction}`);
}

/** A price without an exponent, and without the marks that can only be for thousands. */
export function plainPrice(cell: string, currency: string, thousands?: ThousandsMark): string | Problem {
  const text = cell.normalize("NFKC");
  const [, whole = "", mark = "", fraction = ""] = GROUPED_PRICE.exec(text) ?? [];
  const couldBeDecimals = /^\d+[,.]\d+$/.test(text) && mark !== thousands;
  if (whole && !couldBeDecimals) return whole.replaceAll(mark, "") + fraction;
  return writtenOut(text, decimalText(0, currency).split(".")[1]?.length ?? 0);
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
