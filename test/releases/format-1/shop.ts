// The frozen shop's configuration. The release and today's code both run it, so it imports nothing.

export const OPENED_AT = Date.parse("2026-12-01T00:00:00Z");

export const CATALOG = {
  "pack-100": { prices: ["price_pack"], credits: { points: 100 } },
  ebook: { entitlements: ["ebook"] },
  pro: { prices: ["price_pro"], credits: { points: 500 }, entitlements: ["pro"] },
  team: { prices: ["price_team"], credits: { points: 2000 }, entitlements: ["pro", "team"] },
};

/** Notifications and jobs all go to `url`. The handler throws for the accounts in `failsFor`. */
export function shopConfig(url, failsFor = []) {
  async function receipt(data, { idempotencyKey }) {
    const headers = { "webhook-id": idempotencyKey };
    const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(data) });
    if (!response.ok) throw new Error(`The mail provider answered ${response.status}.`);
  }

  function onPaid({ data: { account, purchaseId, items } }) {
    if (failsFor.includes(account)) throw new Error("The handler has a bug.");
    const bought = (sku) => items.some((item) => item.sku === sku);
    const welcome = { type: "credit", key: `welcome:${account}`, unit: "points", amount: 20, tiedToPurchase: true };
    return [
      bought("pack-100") && welcome,
      bought("ebook") && { type: "job", key: `receipt:${purchaseId}`, job: "receipt", data: { account } },
    ];
  }

  return {
    catalog: CATALOG,
    handlers: { "purchase.paid": onPaid },
    jobs: { receipt: { run: receipt, deadlineSeconds: 86_400 } },
    notify: { app: { url }, crm: { url, types: ["purchase.failed"] } },
    retryDelaysSeconds: [0, 0],
    outboxRetryDelaysSeconds: [100],
  };
}
