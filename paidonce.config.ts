import { defineConfig } from "./lib/config/index.js";

export default defineConfig({
  catalog: {
    // A top-up that lasts 180 days.
    "pack-100": { prices: ["price_pack"], credits: { points: 100 }, expires: { days: 180 } },
    ebook: { entitlements: ["ebook"] },
    // 500 points in each month, on either price. What is left of a month does not roll over.
    pro: {
      prices: ["price_pro", "price_pro_year"],
      credits: { points: 500 },
      every: "month",
      expires: { periods: 1 },
      entitlements: ["pro"],
    },
  },

  handlers: {
    // A key takes effect once, ever. So there is one receipt for each purchase.
    "purchase.paid": ({ data }) => ({ type: "job", key: `receipt:${data.purchaseId}`, job: "receipt", data }),
  },

  jobs: {
    // A job can run more than once. The key lets the receiver send one mail all the same.
    async receipt(purchase, { idempotencyKey, signal }) {
      const url = process.env.RECEIPT_URL;
      if (!url) return "RECEIPT_URL is not set, so no receipt was sent.";
      const headers = { "content-type": "application/json", "idempotency-key": idempotencyKey };
      const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(purchase), signal });
      if (!response.ok) throw new Error(`The mail service answered ${response.status}.`);
      return "Sent.";
    },
  },
});
