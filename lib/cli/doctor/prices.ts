import type Stripe from "stripe";
import type { Catalog, CatalogEntry, Mode } from "../../config/types.js";
import { counted } from "../../operations/phrases.js";
import type { CallStripe } from "../../stripe/client.js";
import { listAll } from "../../stripe/paging.js";
import type { Finding } from "../output.js";
import { stripeCause } from "../stripe-errors.js";

const MAX_NAMED = 10;
const check = "prices";

/** `unreadable`: of a product, when the key may read prices alone. */
type Presence = "here" | "other_mode" | "absent" | "unreadable";
type Kind = "price" | "product";

/** The list leaves out archived and inline prices, and subscribers can still be on those. */
async function presenceOf(call: CallStripe, kind: Kind, id: string): Promise<Presence> {
  try {
    await call<unknown>(`read the ${kind} ${id}`, (stripe) => stripe[`${kind}s`].retrieve(id));
    return "here";
  } catch (error) {
    const cause = stripeCause(error);
    if (kind === "product" && cause?.statusCode === 403) return "unreadable";
    if (cause?.statusCode !== 404) throw error;
    return /similar object exists in (live|test) mode/.test(cause.message) ? "other_mode" : "absent";
  }
}

function named(prices: readonly Stripe.Price[]): string {
  const names = prices.slice(0, MAX_NAMED).map(({ id, nickname }) => (nickname ? `${id} (${nickname})` : id));
  return names.join(", ") + (prices.length > MAX_NAMED ? ` and ${prices.length - MAX_NAMED} more` : "");
}

function findingsOf({ sku, products }: CatalogEntry, presences: ReadonlyMap<string, Presence>, mode: Mode): Finding[] {
  const those = (wanted: Presence): string =>
    [...presences.keys()].filter((id) => presences.get(id) === wanted).join(", ");
  const orProduct = products.length > 0 ? " or product" : "";
  const fix = `correct the prices${orProduct && " and products"} of ${sku} in the catalog, and deploy`;
  if (presences.size > 0 && !those("here") && !those("unreadable")) {
    const detail = `${sku} has no price${orProduct} in Stripe's ${mode} mode. The catalog has ${[...presences.keys()].join(", ")}.`;
    return [{ check, status: "problem", detail, fix }];
  }
  const findings: Finding[] = [];
  if (those("absent")) {
    const detail = `Stripe's ${mode} mode does not have ${those("absent")}, of ${sku}.`;
    findings.push({ check, status: "warning", detail, fix: `unless that is the other mode's, ${fix}` });
  }
  if (those("unreadable")) {
    const detail = `No active price is of ${those("unreadable")}, of ${sku}. Looking further needs Products: Read.`;
    findings.push({ check, status: "warning", detail, fix: `unless its prices are inline or archived, ${fix}` });
  }
  return findings;
}

export async function checkPrices(call: CallStripe, catalog: Catalog, mode: Mode): Promise<Finding[]> {
  const active = await listAll(call, "prices", (stripe, page) => stripe.prices.list({ active: true, ...page }));
  const listed = { price: new Set(active.map(({ id }) => id)), product: new Set(active.map(({ product }) => product)) };
  const findings: Finding[] = [];
  for (const entry of catalog.bySku.values()) {
    const presences = new Map<string, Presence>();
    for (const kind of ["price", "product"] as const) {
      for (const id of entry[`${kind}s`])
        presences.set(id, listed[kind].has(id) ? "here" : await presenceOf(call, kind, id));
    }
    findings.push(...findingsOf(entry, presences, mode));
  }

  const unknown = active.filter(
    ({ id, product }) => !catalog.byPrice.has(id) && !catalog.byProduct.has(String(product)),
  );
  if (unknown.length > 0) {
    const detail = `Not in the catalog, so a sale that names no sku grants nothing: ${named(unknown)}.`;
    const fix = "add each that you sell to a product's prices, or its Stripe product to products, and deploy";
    findings.push({ check, status: "warning", detail, fix });
  }
  if (findings.length > 0) return findings;
  const detail = `The catalog and Stripe agree on ${counted(active.length, "active price")}.`;
  return [{ check, status: "ok", detail }];
}
