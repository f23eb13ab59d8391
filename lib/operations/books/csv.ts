import { stringify } from "csv-stringify/sync";
import { decimalText } from "../money-text.js";
import type { Period } from "./period.js";
import { inBatches } from "./streams.js";

const ROWS_PER_PAGE = 200;

/** Money is its digits, since a JavaScript number cannot hold `10.00` and text would get a formula's guard. */
export type Cell = string | number | { readonly digits: string; toJSON(): string } | null | undefined;

export function moneyCell(amountMinor: number, currency: string | null | undefined): Cell {
  const digits = currency && decimalText(amountMinor, currency);
  return digits ? { digits, toJSON: () => digits } : null;
}

export interface Filter extends Period {
  readonly account?: string;
  readonly unit?: string;
}

export interface Sheet {
  readonly columns: readonly string[];
  readonly pages: AsyncIterable<readonly (readonly Cell[])[]>;
}

/** Users' scripts go by position too, so a new column goes last. */
export function sheetOf<Row>(rows: AsyncIterable<Row>, columns: Readonly<Record<string, (row: Row) => Cell>>): Sheet {
  const cells = Object.values(columns);
  async function* pages(): AsyncGenerator<Cell[][]> {
    for await (const page of inBatches(rows, ROWS_PER_PAGE)) yield page.map((row) => cells.map((cell) => cell(row)));
  }
  return { columns: Object.keys(columns), pages: pages() };
}

/** What a spreadsheet would take for a formula, in either width, even after it has trimmed the cell. */
const FORMULA = /^'*(?:[\t\r]|\s*[=+\-@＝＋－＠])/;

/** An apostrophe keeps it text. Text that has one in that place gets another, so that `unguarded` is exact. */
const guarded = (text: string): string => (FORMULA.test(text) ? `'${text}` : text);

export const unguarded = (text: string): string => (text.startsWith("'") && FORMULA.test(text) ? text.slice(1) : text);

/** CSV as Excel opens it rightly. Without the byte-order mark, it would read the machine's own encoding. */
export async function* csvOf({ columns, pages }: Sheet): AsyncGenerator<string> {
  const lines = (rows: readonly (readonly Cell[])[]): string =>
    stringify(rows as Cell[][], {
      record_delimiter: "windows",
      // Some spreadsheets split at semicolons and tabs too, and a reader trims what is not in quotes.
      quoted_match: /[;\t\r\n]|^\s|\s$/,
      cast: { string: guarded, object: ({ digits }) => `${digits}` },
    });
  yield `\ufeff${lines([columns])}`;
  for await (const rows of pages) yield lines(rows);
}
