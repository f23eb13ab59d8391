import { expect, it } from "vitest";
import { parseInstant } from "../../lib/config/instant.js";
import { decimalText, moneyText } from "../../lib/operations/money-text.js";
import { timeText } from "../../lib/operations/phrases.js";

it.each([
  [1000, "jpy", "¥1,000", "1000"],
  [1000, "usd", "$10.00", "10.00"],
  [-5, "usd", "-$0.05", "-0.05"],
  [1000, "cad", "CA$10.00", "10.00"],
  [5120, "kwd", "KWD 5.120", "5.120"],
  [500, "isk", "ISK 5", "5.00"],
  [500, "ugx", "UGX 5", "5.00"],
  [500, "mga", "MGA 500", "500"],
  [1045, "huf", "HUF 10.45", "10.45"],
  [500, "usdc", "500 usdc", "5.00"],
])("writes Stripe's %i %s as %s", (amount, currency, forPeople, forSpreadsheets) => {
  expect([moneyText(amount, currency), decimalText(amount, currency)]).toEqual([forPeople, forSpreadsheets]);
});

it.each([
  [undefined, "2026-03-01T00:00:00Z"],
  ["Asia/Tokyo", "2026-03-01T09:00:00+09:00"],
  ["America/St_Johns", "2026-02-28T20:30:00-03:30"],
])("writes a time in %s so that it reads back", (zone, text) => {
  const ms = Date.UTC(2026, 2, 1);
  expect([timeText(ms, zone), parseInstant(text)]).toEqual([text, { ms }]);
});
