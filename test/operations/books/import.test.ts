import { Readable } from "node:stream";
import { describe, expect, it } from "vitest";
import { parseAmount } from "../../../lib/operations/books/import/cells.js";
import { renamedIn } from "../../../lib/operations/books/import/header.js";
import { importFile } from "../../../lib/operations/books/import/import.js";
import { wantedBy } from "../../../lib/operations/books/import/rows.js";
import { MAX_IMPORT_ROWS, readSheet } from "../../../lib/operations/books/import/sheet.js";
import { Refusal } from "../../../lib/operations/refusal.js";
import { sale } from "../../stories/cast.js";
import { useShops } from "./shop.js";

const newShop = useShops();
const NOW = "2027-01-01T00:00:00Z";
const HEADER = "account,unit,amount,expires_at,key,customer\n";

async function read(content, { encoding, column = [], ...rules } = {}) {
  // Cut up, as a stream may be, even in the middle of a character.
  const bytes = Buffer.from(content);
  const chunks = [bytes.subarray(0, 33), bytes.subarray(33, 34), bytes.subarray(34)];
  const sheet = await readSheet(Readable.from(chunks), { encoding, column: renamedIn(column) }).catch((error) => error);
  if (sheet instanceof Refusal) return { problems: [sheet.message.replace(/^Row /, "")] };
  const { openings, problems } = wantedBy(sheet.rows, { timeZone: "Asia/Tokyo", namedUnits: ["points"], ...rules });
  return {
    rows: openings.map(({ request: { account, amount, expiresAt } }) => [account, amount, expiresAt]),
    problems: [...sheet.problems, ...problems].map(({ row, message }) => `${row}: ${message}`),
  };
}

describe("a file", () => {
  const clean = "account,unit,amount,expires_at\n花子,points,1200,2027-04-03\nbob,points,-5,\n";
  it.each([
    ["clean", clean],
    ["with a byte-order mark and CRLF", `\ufeff${clean.replaceAll("\n", "\r\n")}`],
    ["with CR alone", clean.replaceAll("\n", "\r")],
    ["with tabs", clean.replaceAll(",", "\t")],
    [
      "with a title and blank rows",
      `sep=;\nBalances, by account;;\n\n${clean.replaceAll(",", ";").replace("\nbob", "\n;;;\nbob")}`,
    ],
    [
      "in another order",
      'Expires At, "AMOUNT" ,Name,Unit,Account ID\n2027/4/3,"1,200.00",H,points, 花子 \n,(5),B,points,bob',
    ],
    ["with a separator after each row", clean.replace(/(3|,)\n/g, "$1,\n")],
    ["typed in Japanese", "account,unit,amount,expires_at\n花子,points,１２００,2027年4月3日\nbob,points,−5"],
    ["with the day first", clean.replace("2027-04-03", "03.04.2027 00:00"), { dateOrder: "dmy" }],
    ["with the month first", clean.replace("2027-04-03", "4/3/2027"), { dateOrder: "mdy" }],
    ["with the month's name", clean.replace("2027-04-03", '"April 3, 2027"')],
    ["in UTF-16", Buffer.from(`\ufeff${clean}`, "utf16le"), { encoding: "utf-16le" }],
    ["in Shift JIS", Buffer.from(clean.replace("花子", "\x89\xd4\x8e\x71"), "latin1"), { encoding: "shift_jis" }],
    [
      "from a database",
      "account,unit,amount,expires_at,key,customer,source,price,currency,subscription\n花子,points,1200,2027-04-03,NULL,NULL,NULL,NULL,NULL,NULL\nbob,points,-5,null,\\N,NULL,\\N,(null),NULL,NULL\ncy,NULL,NULL,NULL",
    ],
    ["in scientific notation", clean.replace("1200", "1.2000E+03").replace("-5", "-5.00E+00")],
    ["joined to another", clean.replace("bob", "\ufeffaccount,unit,amount,expires_at\nbob")],
    [
      "under headings of its own",
      'User ID;account;unit;"Left, in all";Good until\n花子;x;points;1200;2027-04-03\nbob;y;points;-5;',
      { column: ["account=user id", "amount=Left, in all", "expires_at=Good until"] },
    ],
  ])("reads the same %s", async (_, content, options) => {
    const rows = [
      ["花子", 1200, Date.parse("2027-04-03T00:00+09:00")],
      ["bob", -5, undefined],
    ];
    expect(await read(content, options)).toEqual({ rows, problems: [] });
  });

  it.each([
    [`${HEADER}a,points,5,03/04/2027`, /^2: .*--date-order/],
    [`${HEADER}a,points,5,15/01/2028`, /^2: .*no such time/, { dateOrder: "mdy" }],
    [`${HEADER}a,points,5,27/04/03`, /^2: .*year in full/, { dateOrder: "dmy" }],
    [`${HEADER}a,points,5,46480`, /^2: .*day number/],
    [`${HEADER}a\0,points,5`, /^2: .*control character/],
    [`${HEADER}a,points,5,2027-04-03`, /^2: .*no time zone/, { timeZone: undefined }],
    [`${HEADER}a,points,"1,000"`, /^2: .*--thousands ","/],
    [`${HEADER}a,points,5,,,\nb,points,1,000,,,`, /^3: .*more cells than the header/],
    [`${HEADER}a,points,5\n\na,points,7`, /^4: .*expiry of row 2/],
    [`${HEADER}a,points,5,,k\na,stars,7,,k`, /^3: .*key of row 2/],
    [`${HEADER}a,,,,,cus_1\nb,,,,,cus_1`, /^3: Row 2 links cus_1 to another account/],
    [`${HEADER}a,points.,5`, /^2: .*a slip for 'points'/],
    [`${HEADER}a,Point,5`, /^2: .*a slip for 'points'/],
    [`${HEADER}a,Points,5`, /^2: .*Use "points"/],
    [`${HEADER}a,stars,5`, /^2: .*not among the configuration's units/, { units: ["points"] }],
    [`${HEADER}1.23457E+15,points,5`, /^2: .*the real one is lost/],
    [`${HEADER}a,points,5\n"b,points,5`, /^3: .*quotes/],
    [`${HEADER}NULL,points,5`, /^2: It has no account/],
    [`${HEADER}a,points,1.23457E+11`, /^2: .*rounded its last digits away/],
    [`${HEADER}a,points,5`, /^1: .*no column "Ends"/, { column: ["expires_at=Ends"] }],
    ["id,Email,user_id (metadata)\ncus_1,,a", /no header.*--column account=.*user_id/],
    [`${HEADER},points,5`, /^2: It has no account/],
    ["account,unit,amount,Expiry date\na,points,5,2027-04-03", /^1: .*Name it expires_at/],
    ["account,unit,amount,Amount\na,points,5,6", /^1: .*amount twice/],
    ["account,amount\na,5", /^1: .*no unit column/],
    ["a,points,5", /no header/],
    [Buffer.from("account,unit,amount\n\xe9,points,5", "latin1"), /not utf-8.*--encoding/],
  ])("is refused with the reason: %j", async (content, reason, options) => {
    expect((await read(content, options)).problems).toEqual([expect.stringMatching(reason)]);
  });

  it.each([
    ["1,250.50", "usd", 125_050],
    ["1.250,50", "eur", 125_050],
    ["1 250", "jpy", 1250],
    ["1,250", "jpy", 1250, ","],
    ["1.25050E+03", "usd", 125_050],
    ["1.250", "kwd", 1250],
    ["1,250", "jpy", /no symbol or separators/],
    ["1.2505E+03", "usd", /rounded its last digits away/],
  ])("has the price %j in %s as %s", async (price, currency, expected, thousands) => {
    const file = `account,unit,amount,source,price,currency\na,points,5,paid,"${price}",${currency}`;
    const { openings, problems } = wantedBy((await readSheet(Buffer.from(file))).rows, { namedUnits: [], thousands });
    if (expected instanceof RegExp) expect(problems[0].message).toMatch(expected);
    else expect(openings[0].request.priceMinor).toBe(expected);
  });

  it("may spell a unit's accent either way", async () => {
    const unitOf = async (unit, namedUnits) => {
      const { rows } = await readSheet(Buffer.from(`account,unit,amount\na,${unit},5`));
      return wantedBy(rows, { namedUnits }).openings[0].request.unit;
    };
    const [whole, apart] = ["cr\u00e9dits", "cre\u0301dits"];
    expect([await unitOf(apart, [whole]), await unitOf(apart, []), await unitOf(whole, [apart])]).toEqual([
      whole,
      whole,
      apart,
    ]);
  });

  it("is limited by its rows that are not blank, and by its size before it is read", async () => {
    const file = (rows) => Buffer.from(`account,customer\n${rows}`);
    const { rows } = await readSheet(file(`${",\n".repeat(MAX_IMPORT_ROWS)}\na,cus_1`));
    expect(rows).toMatchObject([{ row: MAX_IMPORT_ROWS + 3 }]);
    await expect(readSheet(file("a,\n".repeat(MAX_IMPORT_ROWS + 1)))).rejects.toThrow("over 200000 rows");
    await expect(readSheet(file(""), { size: 50_000_001 })).rejects.toThrow("over 50 MB");
  });

  it.each([
    ["1,000", ",", 1000],
    ["1.000", ",", 1],
    ["1.000", ".", 1000],
    ["1.234.567,00", undefined, 1_234_567],
    ["1\u202f000", undefined, 1000],
    ["1000.000", undefined, 1000],
    ["+7", undefined, 7],
    ["1.500", ",", undefined],
    ["12.5", undefined, undefined],
    ["1,000,0", undefined, undefined],
    ["1E+3", undefined, undefined],
    ["1.2000E+04", undefined, 12_000],
    ["1,2000e4", undefined, 12_000],
    ["1.2000E+02", undefined, 120],
    ["1.2300E+01", undefined, undefined],
    ["1.2345E+01", undefined, undefined],
    ["1.2000E+05", undefined, undefined],
    ["1000000000000001", undefined, undefined],
  ])("has the amount %j, with %j for thousands, as %j", (text, mark, amount) => {
    expect(parseAmount(text, mark)).toEqual(amount ?? { problem: expect.any(String) });
  });
});

describe("an import", () => {
  const rows = "ann,points,100,,,cus_1\nann,points,40,2027-04-03\nbob,points,7\nnil,points,0\n";

  async function run({ context }, rows, { dryRun, onProgress = () => {}, header = HEADER, ...input } = {}) {
    const plan = await importFile(context, { bytes: Buffer.from(header + rows), rate: 1000, ...input });
    return (dryRun || !plan.apply ? plan : await plan.apply(onProgress)).data;
  }

  it("gives paid and free rows their own grants, once, and refuses a price that is unclear", async () => {
    const shop = await newShop(NOW);
    const header = "account,unit,amount,expires_at,source,price,currency,subscription\n";
    const priced = "ann,points,30,,,,usd,\nann,points,100,,Paid,10.5,USD,\nann,points,50,2027-02-01,paid,,,sub_1\n";
    expect(await run(shop, priced, { header })).toMatchObject({ posted: 3 });
    expect(await run(shop, priced, { header })).toMatchObject({ posted: 0, alreadyPosted: 3 });
    expect((await shop.view("ann")).sources).toEqual({ points: { paid: 150, free: 30 } });
    const grants = (await shop.items("entries#")).flatMap((entry) => entry.grants).sort((a, b) => a.amount - b.amount);
    expect(grants).toMatchObject([
      { source: "free" },
      { subscriptionId: "sub_1" },
      { price: { amountMinor: 1050, currency: "usd" } },
    ]);

    const problemIn = async (text) => (await run(shop, text, { header })).problems.map(({ message }) => message).join();
    expect(await problemIn(priced.replace("10.5", "11"))).toContain("imported as +100 paid points at $10.50");
    expect(await problemIn(priced.replace("30,,,", "30,2027-03-01,paid,"))).toContain("An earlier import gave");
    for (const [terms, words] of [
      ["paid,1.000,usd", "no symbol or separators"],
      ["paid,1.000,jpy", "no symbol or separators"],
      ["paid,10.5,jpy", "no symbol or separators"],
      ["paid,10,", "needs its currency"],
      [",10,usd", "need the source paid"],
      ["bought,,", "paid or free"],
    ]) {
      expect(await problemIn(`bob,points,5,,${terms},\n`)).toContain(words);
    }
  });

  it("is previewed, stopped, and run again with more rows, and posts each row once", async () => {
    const shop = await newShop(NOW);
    const empty = await shop.items();
    expect(await run(shop, rows, { dryRun: true })).toMatchObject({
      ...{ outcome: "previewed", posted: 3, linked: 1, zeros: 1, accounts: ["ann", "bob"] },
      units: { points: { amount: 147, expiring: 40, firstExpiry: "2027-04-02T15:00:00.000Z" } },
    });
    expect(await shop.items()).toEqual(empty);

    const stopping = new AbortController();
    const stopped = await run(shop, rows, { signal: stopping.signal, onProgress: () => stopping.abort() });
    expect(stopped).toMatchObject({ outcome: "stopped", posted: 3, linked: 0 });
    const rest = await run(shop, `cy,points,1\n${rows}`);
    expect(rest).toMatchObject({ outcome: "imported", posted: 1, alreadyPosted: 3, linked: 1 });
    expect(await shop.view("ann")).toMatchObject({ balances: { points: 140 }, expiring: [{ amount: 40 }] });
    expect(await shop.entries("bob")).toMatchObject([{ amount: 7, kind: "adjustment", by: "kim" }]);

    shop.at("2027-05-01T00:00:00Z");
    expect(await run(shop, rows)).toMatchObject({ outcome: "imported", posted: 0, alreadyPosted: 3, alreadyLinked: 1 });
  });

  it("posts each row once when two run at the same time", async () => {
    const shop = await newShop(NOW);
    const [first, second] = await Promise.all([run(shop, rows), run(shop, rows)]);
    expect([first.posted + second.posted, (await shop.view("ann")).balances]).toEqual([3, { points: 140 }]);
  });

  it("names every row that the table contradicts, and posts none", async () => {
    const shop = await newShop(NOW);
    await run(shop, rows);
    const before = await shop.items();
    const edited =
      "new,points,1\nann,points,100\nann,points,40,2027-04-04\nbob,points,8,,,cus_1\nold,points,5,2026-12-31\n";
    const { outcome, problems } = await run(shop, edited);
    expect([outcome, ...problems.map(({ row, message }) => `${row}: ${message}`)]).toEqual([
      "refused",
      expect.stringMatching(/^4: An earlier import gave this account \+40 points until 2027-04-03T00:00:00\+09:00/),
      expect.stringMatching(/^5: It was imported as \+7 points/),
      expect.stringMatching(/^5: cus_1 is linked to the account ann/),
      expect.stringMatching(/^6: .*already passed/),
    ]);
    expect(await shop.items()).toEqual(before);
  });

  it("links the customers of Stripe's own export, whose balances are money", async () => {
    const shop = await newShop(NOW);
    const header =
      "id,Description,Email,Created (UTC),Card Exp Month,Balance,Currency,expires (metadata),user_id (metadata)\n";
    const customers =
      "cus_1,,a@example.com,2026-05-01 10:00,4,-12.50,usd,soon,ann\ncus_2,,,2026-05-02 10:00,,0.00,,,\n";
    const result = await run(shop, customers, { header, column: ["account=user_id (metadata)"] });
    expect(result).toMatchObject({ outcome: "imported", linked: 1, posted: 0, halves: 1, accounts: ["ann"] });
    for (const column of [["user=id"], ["account"], ["account=id", "customer=id"]]) {
      await expect(run(shop, customers, { header, column })).rejects.toThrow("Give a column and its heading");
    }
  });

  it("grants the sale that waited for a link", async () => {
    const shop = await newShop(NOW);
    await shop.play(sale({ metadata: { sku: "pack-100" }, customer: "cus_1" }).completed);
    await run(shop, "cus_1,'=ann\n", { header: "customer,account\n" });
    await shop.drain();
    expect((await shop.view("=ann")).balances).toEqual({ points: 100 });
  });
});
