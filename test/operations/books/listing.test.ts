import { expect, it } from "vitest";
import { listAccounts } from "../../../lib/operations/books/accounts.js";
import { useShops } from "./shop.js";

const newShop = useShops();

it("lists two accounts of one shard whose keys the local engine's index hashes alike", async () => {
  const shop = await newShop("2025-06-01T00:00:00Z");
  const accounts = ["user_4091", "user_13489"].sort();
  for (const account of accounts) await shop.adjust(account, "welcome", 50, { reason: "welcome" });
  const listed = [...(await listAccounts(shop.table, Date.UTC(2025, 5)))];
  expect(listed.sort()).toEqual(accounts);
});
