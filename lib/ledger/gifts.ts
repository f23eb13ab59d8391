import type { Table } from "../aws/table.js";
import { same } from "../billing/merge.js";
import { MAX_GIFTS } from "../config/limits.js";
import { replaceGift, takeGiftBack } from "../credits/gifts.js";
import type { Gift, Wallet } from "../credits/wallet.js";
import { changeAccount } from "./catch-up.js";

// Entitlements given by hand. They stand beside those that purchases and subscriptions give, and never touch them.

export type GiftResult =
  { readonly outcome: "changed" | "unchanged" } | { readonly outcome: "invalid"; readonly problem: string };

export function giveEntitlement(table: Table, account: string, gift: Gift, now: number): Promise<GiftResult> {
  return changeAccount(table, account, now, (wallet) => {
    const result = giving(gift)(wallet);
    return { result, beside: result.outcome === "changed" ? {} : undefined };
  });
}

/** The decision alone, which a plan can try on a copy of the account. */
export function giving(gift: Gift): (wallet: Wallet) => GiftResult {
  return (wallet) => {
    const { name, until = Infinity } = gift;
    const earlier = wallet.gifts.find((each) => each.name === name);
    if (until <= wallet.clock) {
      return { outcome: "invalid", problem: `The end ${new Date(until).toISOString()} has already passed.` };
    }
    if (!earlier && wallet.gifts.length >= MAX_GIFTS) {
      return { outcome: "invalid", problem: `The account has ${MAX_GIFTS} entitlements by hand, which is the most.` };
    }
    replaceGift(wallet, gift);
    return { outcome: earlier && same(earlier, gift) ? "unchanged" : "changed" };
  };
}

export function takeEntitlementBack(table: Table, account: string, name: string, now: number): Promise<GiftResult> {
  return changeAccount<GiftResult>(table, account, now, (wallet) => {
    if (!wallet.gifts.some((gift) => gift.name === name)) return { result: { outcome: "unchanged" } };
    takeGiftBack(wallet, name);
    return { result: { outcome: "changed" }, beside: {} };
  });
}
