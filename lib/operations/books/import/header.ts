// Which of a file's headings stands for which of our columns.

export const COLUMNS = [
  "account",
  "unit",
  "amount",
  "expires_at",
  "key",
  "reason",
  "customer",
  "source",
  "price",
  "currency",
  "subscription",
  "held",
  "to_come",
  "usable_at",
  "waits_until",
  "free_month",
  "exported_from",
] as const;
export type Column = (typeof COLUMNS)[number];

/** The file's own heading, for each column that `--column` names. */
export type Renamed = ReadonlyMap<Column, string>;

export interface Header {
  readonly headings: readonly string[];
  /** For each heading. Nothing if it is ignored. */
  readonly columns: readonly (Column | undefined)[];
}

const folded = (heading: string): string =>
  heading
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_\-.*#"]/g, "");

const NAMES = new Map<string, Column>([
  ...COLUMNS.map((column): [string, Column] => [folded(column), column]),
  ["accountid", "account"],
  ["customerid", "customer"],
  ["subscriptionid", "subscription"],
]);
/** To ignore one of these in silence would give credits for ever, link nobody, or post under another key. */
const NEAR_MISSES: readonly (readonly [Column, RegExp])[] = [
  ["expires_at", /^exp|expir|until|validt|期限|失効/],
  ["customer", /^(stripe)?cus(t|tomers?|tomerid|tid)?$|^stripeid$/],
  ["key", /^keys$|idempot/],
];

/** From texts such as `account=User ID`. Nothing if one is not of that form, or if two share a column or a heading. */
export function renamedIn(texts: readonly string[]): Renamed | undefined {
  const renamed = new Map<Column, string>();
  for (const text of texts) {
    const [, name = "", heading = ""] = /^(.*?)[=＝](.*)$/s.exec(text) ?? [];
    const column = NAMES.get(folded(name));
    if (column && folded(heading)) renamed.set(column, heading.trim());
  }
  return new Set([...renamed.values()].map(folded)).size === texts.length ? renamed : undefined;
}

/** Nothing if this row is not the header. */
export function headerIn(headings: readonly string[], renamed: Renamed): Header | undefined {
  const names = headings.map(folded);
  const given = new Map([...renamed].map(([column, heading]) => [folded(heading), column]));
  const columns = names.map((name) => {
    const usual = NAMES.get(name);
    return given.get(name) ?? (usual && !renamed.has(usual) ? usual : undefined);
  });
  const standIn = (name: string, column: Column): void => {
    const at = names.indexOf(name);
    if (at >= 0 && !columns[at] && !columns.includes(column) && !renamed.has(column)) columns[at] = column;
  };
  // `export balances` calls the amount `balance`. In Stripe's list of customers, which has no unit, that is money.
  if (columns.includes("unit")) standIn("balance", "amount");
  else if (!columns.includes("amount")) standIn("id", "customer");
  // Beside an amount, what is on hold may be counted in it already.
  if (names.includes("amount") && names.includes("held") && !given.has("held"))
    columns[names.indexOf("held")] = undefined;
  const isHeader = columns.includes("account") && columns.some((column) => column && column !== "account");
  return isHeader ? { headings, columns } : undefined;
}

export function headerProblems({ headings, columns }: Header, renamed: Renamed): string[] {
  const twice = COLUMNS.filter((column) => columns.indexOf(column) !== columns.lastIndexOf(column));
  const onlyLinks = columns.includes("customer") && !columns.includes("unit") && !columns.includes("amount");
  const needed = new Set<Column>([...(onlyLinks ? [] : (["unit", "amount"] as const)), ...renamed.keys()]);
  const absent = [...needed].filter((column) => !columns.includes(column));
  const nearMisses = (onlyLinks ? [] : NEAR_MISSES).flatMap(([column, form]) => {
    const near = headings.find((heading, index) => !columns[index] && form.test(folded(heading)));
    if (near === undefined || columns.includes(column) || renamed.has(column)) return [];
    return `The column "${near}" would be ignored. Name it ${column} if that is what it holds, or else delete it.`;
  });
  return [
    ...twice.map((column) => `The header has ${column} twice. Keep one.`),
    ...absent.map((column) =>
      renamed.has(column)
        ? `The header has no column "${renamed.get(column)}".`
        : `The header has no ${column} column. If it has another name, give --column ${column}="that name".`,
    ),
    ...nearMisses,
  ];
}
