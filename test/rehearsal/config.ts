/** A user's configuration with every kind of effect, as the text of its file. `app` is the URL of the user's app. */
export const configFor = (app) => `
export default {
  catalog: {
    "pack-100": { prices: { local: ["price_local"], test: ["price_pack"], live: ["price_live"] }, credits: { points: 100 } },
    pro: { prices: ["price_pro"], credits: { points: 500 }, entitlements: ["pro"] },
  },
  lowBalance: { tickets: 50 },
  sourceAddresses: { check: true },
  retryDelaysSeconds: [0, 0],
  outboxRetryDelaysSeconds: [50],
  tables: { shop: { partitionKey: "id", tableName: "shop" } },
  notify: { app: { url: "${app}/notify", types: ["purchase.paid", "balance.low"] } },
  handlers: {
    "purchase.paid": ({ data: { purchaseId: id, account } }) => [
      { type: "put", key: "order:" + id, table: "shop", item: { id, account } },
      { type: "update", key: "count:" + id, table: "shop", item: { id: "buyer:" + account }, add: { purchases: 1 } },
      { type: "delete", key: "cart:" + id, table: "shop", item: { id: "cart:" + account } },
      { type: "job", key: "receipt:" + id, job: "receipt", data: { account } },
    ],
    "review.opened": () => {
      throw new Error("A fault in the user's handler.");
    },
  },
  jobs: {
    async receipt(data, { signal }) {
      const response = await fetch("${app}/receipt", { method: "POST", body: JSON.stringify(data), signal });
      if (!response.ok) throw new Error("The app is down.");
    },
  },
};`;
