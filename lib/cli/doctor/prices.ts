import type Stripe from "stripe";
import type { Catalog, Mode } from "../../config/types.js";
import { counted } from "../../operations/phrases.js";
import type { CallStripe } from "../../stripe/client.js";
import { listAll } from "../../stripe/paging.js";
import type { Finding } from "../output.js";
import { stripeCause } from "../stripe-errors.js";

const MAX_NAMED = 10;

type Presence = "here" | "other_mode" | "absent";

/** The list leaves out archived and inline prices, and subscribers can still be on those. */
async function presenceOf(call: CallStripe, id: string): Promise<Presence> {
  try {
    await call(`read the price ${id}`, (stripe) => stripe.prices.retrieve(id));
    return "here";
  } catch (error) {
    const cause = stripeCause(error);
    if (cause?.statusCode !== 404) throw error;
    return /similar object exists in (live|test) mode/.test(cause.message) ? "other_mode" : "absent";
  }
}

function named(prices: readonly Stripe.Price[]): string {
  const names = prices.slice(0, MAX_NAMED).map(({ id, nickname }) => (nickname ? `${id} (${nickname})` : id));
  return names.join(", ") + (prices.length > MAX_NAMED ? ` and ${prices.length - MAX_NAMED} more` : "");
}

export async function checkPrices(call: CallStripe, catalog: Catalog, mode: Mode): Promise<Finding[]> {
  const check = "prices";
  const active = await listAll(call, "prices", (stripe, page) => stripe.prices.list({ active: true, ...page }));
  const listed = new Set(active.map(({ id }) => id));
  const findings: Finding[] = [];
  for (const { sku, prices } of catalog.bySku.values()) {
    const presences: Presence[] = [];
    for (const id of prices) presences.push(listed.has(id) ? "here" : await presenceOf(call, id));
    const absent = prices.filter((_, place) => presences[place] === "absent");
    const fix = `correct the prices of ${sku} in the catalog, and deploy`;
    if (prices.length > 0 && !presences.includes("here")) {
      const detail = `${sku} has no price in Stripe's ${mode} mode. The catalog has ${prices.join(", ")}.`;
      findings.push({ check, status: "problem", detail, fix });
    } else if (absent.length > 0) {
      const detail = `Stripe's ${mode} mode does not have ${absent.join(", ")}, of ${sku}.`;
      findings.push({ check, status: "warning", detail, fix: `unless that is the other mode's, ${fix}` });
    }
  }

  const unknown = active.filter(({ id }) => !catalog.byPrice.has(id));
  if (unknown.length > 0) {
    const detail = `Not in the catalog, so a sale that names no sku grants nothing: ${named(unknown)}.`;
    const fix = "add each that you sell to a product's prices, and deploy";
    findings.push({ check, status: "warning", detail, fix });
  }
  if (findings.length > 0) return findings;
  const detail = `The catalog and Stripe agree on ${counted(active.length, "active price")}.`;
  return [{ check, status: "ok", detail }];
}
