import type { Catalog, CatalogEntry, Mode } from "../../config/types.js";
import { counted } from "../../operations/phrases.js";
import type { CallStripe } from "../../stripe/client.js";
import { listAll } from "../../stripe/paging.js";
import { orOk, problem, type Result, warning } from "../results.js";
import { stripeCause } from "../stripe-errors.js";

const MAX_NAMED = 10;

/** `unreadable`: of a product, when the key may read prices alone. */
type Presence = "here" | "other_mode" | "absent" | "unreadable";

/** The list leaves out archived and inline prices, and subscribers can still be on those. */
async function presenceOf(call: CallStripe, kind: "price" | "product", id: string): Promise<Presence> {
  try {
    await call<unknown>(`read the ${kind} ${id}`, (stripe) =>
      kind === "price" ? stripe.prices.retrieve(id) : stripe.products.retrieve(id),
    );
    return "here";
  } catch (error) {
    const cause = stripeCause(error);
    if (kind === "product" && cause?.statusCode === 403) return "unreadable";
    if (cause?.statusCode !== 404) throw error;
    return /similar object exists in (live|test) mode/.test(cause.message) ? "other_mode" : "absent";
  }
}

function faultsOf({ sku, products }: CatalogEntry, ids: Record<Presence, string[]>, mode: Mode): Result[] {
  const { here, absent, unreadable, other_mode: ofOtherMode } = ids;
  const orProduct = products.length > 0 ? " or product" : "";
  const fix = `correct the prices${orProduct && " and products"} of ${sku} in the catalog, and deploy`;
  const missing = [...absent, ...ofOtherMode].join(", ");
  if (missing && here.length + unreadable.length === 0)
    return [problem(`${sku} has no price${orProduct} in Stripe's ${mode} mode. The catalog has ${missing}.`, fix)];
  const lacks = `Stripe's ${mode} mode does not have ${absent.join(", ")}, of ${sku}.`;
  const doubts = `No active price is of ${unreadable.join(", ")}, of ${sku}. Looking further needs Products: Read.`;
  return [
    ...(absent.length > 0 ? [warning(lacks, `unless that is the other mode's, ${fix}`)] : []),
    ...(unreadable.length > 0 ? [warning(doubts, `unless its prices are inline or archived, ${fix}`)] : []),
  ];
}

export async function checkPrices(call: CallStripe, catalog: Catalog, mode: Mode): Promise<Result[]> {
  const active = await listAll(call, "prices", (stripe, page) => stripe.prices.list({ active: true, ...page }));
  const listed = new Set(active.flatMap(({ id, product }) => [id, product]));
  const faults: Result[] = [];
  for (const entry of catalog.bySku.values()) {
    const ids: Record<Presence, string[]> = { here: [], absent: [], unreadable: [], other_mode: [] };
    for (const kind of ["price", "product"] as const)
      for (const id of entry[`${kind}s`]) ids[listed.has(id) ? "here" : await presenceOf(call, kind, id)].push(id);
    faults.push(...faultsOf(entry, ids, mode));
  }

  const unknown = active.filter(({ id, product }) => !catalog.byPrice.has(id) && !catalog.byProduct.has(`${product}`));
  if (unknown.length > 0) {
    const names = unknown.slice(0, MAX_NAMED).map(({ id, nickname }) => (nickname ? `${id} (${nickname})` : id));
    const more = unknown.length > MAX_NAMED ? ` and ${unknown.length - MAX_NAMED} more` : "";
    const detail = `Not in the catalog, so a sale that names no sku grants nothing: ${names.join(", ")}${more}.`;
    const fix = "add each that you sell to a product's prices, or its Stripe product to products, and deploy";
    faults.push(warning(detail, fix));
  }
  return orOk(faults, `The catalog and Stripe agree on ${counted(active.length, "active price")}.`);
}
