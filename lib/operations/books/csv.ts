import { stringify } from "csv-stringify/sync";

/** A number that a JavaScript number cannot hold as it is, such as `10.00`. Only its digits are written. */
export class Decimal {
  readonly digits: string;

  constructor(digits: string) {
    this.digits = digits;
  }

  toJSON(): string {
    return this.digits;
  }
}

export type Cell = string | number | Decimal | null | undefined;

export interface Sheet {
  readonly columns: readonly string[];
  /** A few rows at a time. Some pages are empty. */
  readonly pages: AsyncIterable<readonly (readonly Cell[])[]>;
}

export type Columns<Row> = Readonly<Record<string, (row: Row) => Cell>>;

/** Users' scripts go by position too, so a new column goes last. */
export function sheetOf<Row>(columns: Columns<Row>, pages: AsyncIterable<readonly Row[]>): Sheet {
  const cells = Object.values(columns);
  async function* rows(): AsyncGenerator<Cell[][]> {
    for await (const page of pages) yield page.map((row) => cells.map((cell) => cell(row)));
  }
  return { columns: Object.keys(columns), pages: rows() };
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
  for await (const rows of pages) if (rows.length > 0) yield lines(rows);
}
