import { parse } from "csv-parse/sync";
import { describe, expect, it } from "vitest";
import { catchUp } from "../../../lib/ledger/catch-up.js";
import { csvOf } from "../../../lib/operations/books/csv.js";
import { exportSheet } from "../../../lib/operations/books/export.js";
import { parseMonth, periodOfMonth } from "../../../lib/operations/books/period.js";
import { buildReport } from "../../../lib/operations/books/report.js";
import { PACK, sale } from "../../stories/cast.js";
import { useShops } from "./shop.js";

const newShop = useShops();
const month = (text) => periodOfMonth(parseMonth(text), "Asia/Tokyo");
const reportOf = ({ context }, text) => buildReport(context, month(text));

async function pointsIn(shop, text) {
  const { byKind, sources, unpriced, ...rest } = (await reportOf(shop, text)).units.points;
  return { ...rest, ...Object.fromEntries(Object.entries(byKind).filter(([, sum]) => sum !== 0)) };
}

async function csvText({ context }, name, filter) {
  let text = "";
  for await (const chunk of csvOf(exportSheet(context, name, filter))) text += chunk;
  return text;
}

const rowsOf = async (...args) => parse(await csvText(...args), { bom: true, columns: true });

/** Ann's trial credits and her hold both run out in July, and nothing posts that. */
async function summer() {
  const shop = await newShop("2025-06-01T00:00:00Z");
  await shop.play(sale({ metadata: PACK }).completed);
  await shop.adjust("ann", "trial", 50, { reason: "trial", expiresAt: "2025-07-10T00:00:00Z" });
  shop.at("2025-06-30T23:59:59+09:00");
  await shop.spend("ann", "june", 10);
  await shop.hold("ann", "job", 5, { timeoutSeconds: 60 });
  shop.at("2025-07-01T00:00:00+09:00");
  await shop.spend("ann", "july", 7);
  shop.at("2025-08-15T00:00:00Z");
  return shop;
}

describe("the report", () => {
  it("cuts months at the shop's midnight, and is the same before and after the sweeper has posted", async () => {
    const shop = await summer();
    const months = () => Promise.all(["2025-06", "2025-07", "2025-08"].map((text) => pointsIn(shop, text)));
    const expected = [
      { opening: 0, purchase: 100, adjustment: 50, spend: -10, hold: -5, closing: 135, held: 5, deferred: 0 },
      { opening: 135, spend: -7, release: 5, expiry: -33, closing: 100, held: 0, deferred: 0 },
      { opening: 100, closing: 100, held: 0, deferred: 0 },
    ];
    const before = await shop.items();
    expect(await months()).toEqual(expected);
    expect(await shop.items()).toEqual(before);
    expect(await catchUp(shop.table, "ann", shop.app.now())).toBe(true);
    expect(await months()).toEqual(expected);
    expect([(await reportOf(shop, "2025-07")).complete, (await reportOf(shop, "2025-08")).complete]).toEqual([
      true,
      false,
    ]);
  });

  it("counts an expiry once if the sweeper posts it while the report runs", async () => {
    const shop = await summer();
    const { client } = shop.table;
    const send = async (command, ...rest) => {
      if (command.input.ExpressionAttributeValues?.[":pk"] === "entries#ann")
        await catchUp(shop.app.table, "ann", shop.app.now());
      return client.send(command, ...rest);
    };
    shop.context.table = { ...shop.table, client: Object.assign(Object.create(client), { send }) };
    expect(await pointsIn(shop, "2025-07")).toMatchObject({ expiry: -33, closing: 100 });
  });

  it("keeps a sum exact beyond what a number holds", async () => {
    const shop = await newShop("2025-06-01T00:00:00Z");
    for (let n = 0; n < 11; n++) await shop.adjust(`whale${n}`, "gift", 1e15 - 1, { reason: "gift" });
    expect((await pointsIn(shop, "2025-06")).closing).toBe("10999999999999989");
  });
});

describe("an export", () => {
  it("lists a due entry as it will be posted, and balances as they stood", async () => {
    const shop = await summer();
    const july = await rowsOf(shop, "entries", month("2025-07"));
    expect(july.map((row) => [row.kind, row.amount, row.created_at])).toEqual([
      ["spend", "-7", "2025-07-01T00:00:00+09:00"],
      ["release", "5", "2025-07-01T00:00:59+09:00"],
      ["expiry", "-33", "2025-07-10T09:00:00+09:00"],
    ]);
    expect(await rowsOf(shop, "balances", month("2025-06"))).toMatchObject([
      { account: "ann", unit: "points", balance: "35", held: "5", expires_at: "2025-07-10T09:00:00+09:00" },
      { account: "ann", unit: "points", balance: "100", held: "0", price: "10.00" },
    ]);
    await catchUp(shop.table, "ann", shop.app.now());
    expect(await rowsOf(shop, "entries", month("2025-07"))).toEqual(july);
    expect(await rowsOf(shop, "entries", { account: "bob" })).toEqual([]);
  });

  it("opens in a spreadsheet with users' text as text", async () => {
    const shop = await newShop("2025-06-01T00:00:00Z");
    for (const account of ["=SUM(1)", "＠花子", "'-x", 'a;"b"\nc'])
      await shop.adjust(account, "k", -5, { reason: "r" });
    const lines = (await csvText(shop, "balances")).split("\r\n");
    expect(lines.map((line) => line.replace(/,(to_come|0,free),.*/, ""))).toEqual([
      "\ufeffaccount,unit,balance,held",
      "''-x,points,-5,0",
      "'=SUM(1),points,-5,0",
      '"a;""b""\nc",points,-5,0',
      "'＠花子,points,-5,0",
      "",
    ]);
  });
});
