import { randomUUID } from "node:crypto";
import { readEntries } from "../../../lib/ledger/entries.js";
import { postRequest } from "../../../lib/ledger/requests.js";
import { buyer } from "../traffic/random.js";

export const DAY_MS = 86_400_000;

export async function grant(table, account, { amount, expiresAt }, now = Date.now()) {
  const request = { kind: "adjust", idempotencyKey: randomUUID(), account, unit: "points", reason: "grant" };
  const result = await postRequest(table, { ...request, amount, expiresAt }, now);
  if (result.outcome !== "posted") throw new Error(`A grant was refused: ${JSON.stringify(result)}`);
}

/** A buyer who got `points` at a time, in equal lots that last one day, two days and so on. With none, they never expire. */
export async function buyerWithLots(table, lots, points, at = Date.now()) {
  const who = buyer();
  if (lots === 0) await grant(table, who.account, { amount: points }, at);
  for (let day = 1; day <= lots; day++) {
    await grant(table, who.account, { amount: points / lots, expiresAt: at + day * DAY_MS }, at);
  }
  return who;
}

/** The first lot has expired, and nobody has posted that yet. Moving a function's clock instead would make the SDK retry. */
export const buyerWithLotDue = (table, lots, points) => buyerWithLots(table, lots, points, Date.now() - 1.5 * DAY_MS);

export const entriesOf = async (table, account) => (await readEntries(table, account, 1000)).entries;

export const expiriesOf = async (table, account) =>
  (await entriesOf(table, account)).filter(({ kind }) => kind === "expiry");
