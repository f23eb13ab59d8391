import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { CsvError, type Options, Parser } from "csv-parse";
import { parse } from "csv-parse/sync";
import { show } from "../../../config/checks.js";
import { Refusal } from "../../refusal.js";
import { unguarded } from "../csv.js";
import { markOf, type Origin, originIn } from "../origin.js";
import { COLUMNS, type Column, type Header, headerIn, headerProblems, type Renamed } from "./header.js";

// From a file as a spreadsheet saves it, to rows with named cells. What the cells mean is in rows.ts.
// The file is streamed, and only the cells of our own columns are kept.

const MAX_IMPORT_BYTES = 50_000_000;
export const MAX_IMPORT_ROWS = 200_000;
const MAX_ROWS_ABOVE_HEADER = 50;
const SEPARATORS = [",", ";", "\t", "|"];
const SEARCHED_FOR_SEPARATOR = 100_000;
/** As databases and their tools write it. */
const NULL = /^(null|\\N|[([<]null[)\]>])$/i;

/** `row` is the number that a spreadsheet shows. */
export type ImportProblem = { readonly row: number; readonly message: string };

export interface SheetRow {
  readonly row: number;
  readonly cells: Readonly<Record<Column, string>>;
  /** Of a row that `export balances` wrote. */
  readonly origin?: Origin;
  /** It still names the account that it was exported for. */
  readonly isIntact?: boolean;
}

interface ReadSheet {
  readonly rows: SheetRow[];
  readonly ignoredColumns: string[];
  readonly problems: ImportProblem[];
}

interface Reading {
  readonly encoding?: string;
  readonly column?: Renamed;
  /** In bytes, if that is known beforehand. */
  readonly size?: number;
}

type Bytes = Buffer | AsyncIterable<Uint8Array>;

const READING: Options = {
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  relax_quotes: true,
  skip_empty_lines: true,
  trim: true,
};

/** Of the whole file, so that no more of it is read. */
function unreadable(message: string, row?: number): Refusal {
  return new Refusal("usage", row ? `Row ${row}: ${message}` : message);
}

/** Each piece but the last is long enough to be searched for the separator. */
async function* textOf(bytes: Bytes, { encoding, size = 0 }: Reading): AsyncGenerator<string> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  let [read, text] = [0, ""];
  try {
    for await (const chunk of Readable.from(bytes) as AsyncIterable<Buffer>) {
      if (read === 0 && chunk.toString("latin1", 0, 3) === "PK\x03") {
        throw unreadable("This is a workbook or an archive. Save the sheet as CSV.");
      }
      read += chunk.length;
      if (Math.max(read, size) > MAX_IMPORT_BYTES) {
        throw unreadable(`The file is over ${MAX_IMPORT_BYTES / 1e6} MB. Split it.`);
      }
      text += decoder.decode(chunk, { stream: true });
      if (text.length < SEARCHED_FOR_SEPARATOR) continue;
      yield text;
      text = "";
    }
    yield text + decoder.decode();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_ENCODING_INVALID_ENCODED_DATA") throw error;
    const others = "such as shift_jis, windows-1252 or utf-16le";
    throw unreadable(`The file is not ${decoder.encoding}. Save it as "CSV UTF-8", or give --encoding, ${others}.`);
  }
}

/** The one under which a header appears. Quotes are left out of it, since they make no sense under the others. */
function separatorOf(top: string, renamed: Renamed): string {
  const rows = (delimiter: string): string[][] =>
    parse(top.slice(0, SEARCHED_FOR_SEPARATOR).replaceAll('"', ""), { ...READING, delimiter, to: 200 });
  return SEPARATORS.find((delimiter) => rows(delimiter).some((cells) => headerIn(cells, renamed))) ?? ",";
}

/** Calls `visit` with each row that is not blank. */
async function eachRow(
  text: AsyncGenerator<string>,
  renamed: Renamed,
  visit: (cells: string[], row: number) => void,
): Promise<void> {
  const { value: top } = await text.next();
  const parser = new Parser({
    ...READING,
    delimiter: separatorOf(top, renamed),
    on_record(cells: string[], { records, empty_lines }): null {
      if (cells.some((cell) => cell.trim())) visit(cells, records + empty_lines);
      return null;
    },
  });
  parser.write(top);
  await pipeline(text, parser.resume()).catch((error) => {
    if (!(error instanceof CsvError)) throw error;
    const row = parser.info.records + parser.info.empty_lines + 1;
    throw unreadable("A cell's quotes do not pair up. Inside quotes, write a quote twice.", row);
  });
}

function noHeader(first: readonly string[] = []): Refusal {
  const advice = first[0]?.includes("\0")
    ? "If the file is UTF-16, give --encoding utf-16le."
    : `For a heading of your own, give --column account="that heading". The first row begins ${show(first)}.`;
  return unreadable(`Found no header. One row must name account, with unit and amount or with customer. ${advice}`);
}

function rowOf(texts: readonly string[], row: number, { columns }: Header): SheetRow {
  const written = (column: Column): string => texts[columns.indexOf(column)] ?? "";
  const cellOf = (text: string): string => (NULL.test(text) ? "" : unguarded(text));
  const cells = Object.fromEntries(COLUMNS.map((each) => [each, cellOf(written(each).trim())])) as SheetRow["cells"];
  const origin = originIn(cells.exported_from);
  if (!origin) return { row, cells };
  // An app's id may be NULL, or end in a space.
  const [account, unit] = [unguarded(written("account")), unguarded(written("unit"))];
  if (origin.mark === markOf(account)) return { row, cells: { ...cells, account, unit }, origin, isIntact: true };
  return { row, cells, origin, isIntact: origin.mark === markOf(cells.account) };
}

export async function readSheet(bytes: Bytes, reading: Reading = {}): Promise<ReadSheet> {
  const { column: renamed = new Map() } = reading;
  const above: string[][] = [];
  const data: (SheetRow & { readonly width: number })[] = [];
  let header: Header | undefined;
  await eachRow(textOf(bytes, reading), renamed, (cells, row) => {
    if (!header) {
      header = headerIn(cells, renamed);
      if (!header && above.push(cells) > MAX_ROWS_ABOVE_HEADER) throw noHeader(above[0]);
      const wrong = header ? headerProblems(header, renamed) : [];
      if (wrong.length > 0) throw unreadable(wrong.join(" "), row);
      return;
    }
    // Files that were joined repeat their header, and its byte-order mark.
    if (header.headings.every((heading, at) => heading.trim() === cells[at]?.trim())) return;
    const isUnderNoHeading = cells.findLastIndex(Boolean) > header.headings.findLastIndex(Boolean);
    const width = isUnderNoHeading ? Infinity : cells.length;
    if (data.push({ ...rowOf(cells, row, header), width }) > MAX_IMPORT_ROWS) {
      throw unreadable(`The file has over ${MAX_IMPORT_ROWS} rows. Split it, keeping each account's together.`);
    }
  });
  if (!header) throw noHeader(above[0]);

  const { headings, columns } = header;
  // A separator inside 1,000 moves every later cell along, and would leave an amount of 1.
  const narrowest = data.reduce((least, { width }) => Math.min(least, width), Number.MAX_VALUE);
  const fits = ({ width }: (typeof data)[number]): boolean => width <= Math.max(headings.length, narrowest);
  const message = "It has more cells than the header. Put quotes around a value that holds the separator.";
  return {
    rows: data.filter(fits),
    ignoredColumns: headings.filter((heading, at) => heading && !columns[at]),
    problems: data.filter((each) => !fits(each)).map(({ row }) => ({ row, message })),
  };
}
