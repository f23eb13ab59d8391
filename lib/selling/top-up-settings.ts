import { invalid, RequestError } from "../config/request-error.js";
import type { Wallet } from "../credits/wallet.js";
import type { StoredAccount } from "../ledger/account-item.js";
import { changeAccount } from "../ledger/catch-up.js";
import { type TopUp, type TopUpTerms, topUpAttributes } from "../ledger/top-ups.js";
import type { OutboxRow } from "../outbox/rows.js";
import type { CallStripe } from "../stripe/client.js";
import { type CardCharge, savedCard } from "../stripe/saved-cards.js";
import { customersOf, readBuyer } from "./customers.js";
import { firstPrice } from "./prices.js";
import { jobRow, type Shop, sending } from "./top-up-start.js";

type Change = { readonly topUp: TopUp; readonly rows?: readonly OutboxRow[] } | undefined;

/** Returns the account as it is afterwards. */
export function changeTopUp(
  shop: Shop,
  account: string,
  change: (stored: StoredAccount, wallet: Wallet) => Change,
): Promise<Pick<StoredAccount, "id" | "topUp">> {
  return changeAccount(shop.table, account, shop.now(), (wallet, stored) => {
    const { topUp, rows = [] } = change(stored, wallet) ?? {};
    const beside = topUp && { set: topUpAttributes(topUp), ...sending(shop, rows) };
    return { result: { id: stored.id, topUp: topUp ?? stored.topUp }, beside };
  });
}

/** What a top-up would charge now, and to which card. A RequestError says why there can be none. */
export async function chargeFor(
  shop: Shop,
  stripe: CallStripe,
  account: string,
  { sku, unit, currency: asked, customer: agreed }: TopUpTerms,
): Promise<CardCharge> {
  const { catalog, metadataKeys: keys } = shop.settings;
  const product = catalog.bySku.get(sku);
  if (!product) throw new RequestError("unknown_sku", `The catalog has no product ${JSON.stringify(sku)}.`);
  if (!product.credits.some((credit) => credit.unit === unit))
    throw invalid("unit: the product must give credits of it. It is needed if the product gives several units.");
  const price = await firstPrice(stripe, product, { currency: asked, interval: "once" });
  const currency = asked ?? price.currency;
  const amountMinor = price.amountsMinor.get(currency);
  if (!amountMinor) throw invalid(`sku: its price ${price.id} has no fixed amount above zero.`);

  const buyer = await readBuyer(shop, account);
  const metadata = { [keys.account]: buyer.id, [keys.sku]: sku, [keys.quantity]: "1" };
  for (const customer of await customersOf(shop, buyer)) {
    const card = customer === (agreed ?? customer) && (await savedCard(stripe, customer));
    if (card) return { amountMinor, currency, customer, card, metadata };
  }
  throw new RequestError("no_saved_card", "The account has no saved card. A checkout with `saveCard: true` saves one.");
}

/** Opts in, or renews after a pause. It charges nothing by itself. */
export async function startTopUps(
  shop: Shop,
  stripe: CallStripe,
  account: string,
  asked: Omit<TopUpTerms, "unit"> & Partial<TopUpTerms>,
): ReturnType<typeof changeTopUp> {
  const [only, other] = shop.settings.catalog.bySku.get(asked.sku)?.credits ?? [];
  const terms = { ...asked, unit: asked.unit ?? (only && !other ? only.unit : "") };
  const { customer } = await chargeFor(shop, stripe, account, terms);
  return changeTopUp(shop, account, (stored) => {
    const { used = 0, month = "", flights = [], chargedIds = [] } = stored.topUp ?? {};
    // A flight's own row may have been given up on, and a second one is harmless.
    const rows = flights.map(({ id }) => jobRow(shop, stored, id));
    return { topUp: { ...terms, customer, state: "on", used, month, flights, chargedIds }, rows };
  });
}

export function stopTopUps(shop: Shop, account: string): ReturnType<typeof changeTopUp> {
  const off = { state: "off", pausedFor: undefined } as const;
  return changeTopUp(shop, account, ({ topUp }) => topUp && { topUp: { ...topUp, ...off } });
}
