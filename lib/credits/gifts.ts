import type { Gift, Wallet } from "./wallet.js";

export function takeGiftBack(wallet: Wallet, name: string): void {
  wallet.gifts = wallet.gifts.filter((gift) => gift.name !== name);
}

/** In place of any earlier gift of that name. */
export function replaceGift(wallet: Wallet, gift: Gift): void {
  takeGiftBack(wallet, gift.name);
  wallet.gifts = [...wallet.gifts, gift];
}

/** The one that lasts longer stands, so that the order of events does not matter. */
export function extendGift(wallet: Wallet, gift: Gift): void {
  const lastsAsLong = ({ name, until = Infinity }: Gift): boolean =>
    name === gift.name && until >= (gift.until ?? Infinity);
  if (!wallet.gifts.some(lastsAsLong)) replaceGift(wallet, gift);
}
