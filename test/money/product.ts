import { serve } from "../../lib/api/router.js";
import { receiveWebhook } from "../../lib/api/webhook.js";
import { consume } from "../../lib/apply/consume.js";
import { settingsOf } from "../../lib/config/settings.js";
import { storeRules } from "../../lib/sweeper/deployed-rules.js";
import { sweepAccounts } from "../../lib/sweeper/due-accounts.js";
import { httpRequest, SANDBOX_SECRET, SANDBOX_TOKEN } from "../../lib/testing/sandbox.js";
import { signatureFor } from "../../lib/testing/stripe-events.js";
import { memoryApp } from "../simulation/memory-app.js";
import { Violation } from "../simulation/scheduler.js";
import { newTable } from "../simulation/table.js";

/** The product's functions on a table in memory. Nothing fails and nothing races: the simulation is for that. */
export class Product {
  #queued = [];
  #lastError;

  /** Without `callStripe` there is no API key. */
  constructor(callStripe, now, table = newTable()) {
    this.table = table;
    this.items = table.items;
    this.app = memoryApp(table, {
      now,
      stripe: async () => callStripe,
      onSend: (record) => this.#queued.push(record),
      onError: (text) => {
        this.#lastError = text;
      },
    });
  }

  /** The same table, as it will read when so much time has passed. */
  after(ms) {
    const later = new Product(undefined, () => this.app.now() + ms, this.table);
    later.app.settings = this.app.settings;
    return later;
  }

  async deploy(config) {
    this.app.settings = settingsOf(config);
    await storeRules(this.app.table, this.app.settings);
  }

  async link({ id, account }) {
    await this.call("PUT", `/v1/accounts/-/customers/${id}?id=${account}`);
    await this.drain();
  }

  async deliver(event) {
    const body = JSON.stringify(event);
    const headers = { "stripe-signature": signatureFor(body, SANDBOX_SECRET) };
    const answer = await receiveWebhook(this.app, httpRequest("POST", "/webhook", { body, headers }));
    if (answer.statusCode !== 200) throw new Violation("works", `${event.id} got ${answer.body}`);
    await this.drain();
  }

  async drain() {
    while (this.#queued.length > 0) {
      const record = this.#queued.shift();
      const { batchItemFailures } = await consume(this.app, [record]);
      if (batchItemFailures.length > 0) throw new Violation("works", `${record.body} failed. ${this.#lastError}`);
    }
  }

  async sweep() {
    await sweepAccounts(this.app);
  }

  /** Nothing if there are too few credits. */
  async call(method, path, body, key) {
    const headers = { authorization: `Bearer ${SANDBOX_TOKEN}`, ...(key && { "idempotency-key": key }) };
    const answer = await serve(this.app, httpRequest(method, path, { body, headers }));
    if (answer.statusCode === 402) return undefined;
    if (answer.statusCode >= 500) throw new Violation("works", `${method} ${path} failed. ${this.#lastError}`);
    if (answer.statusCode >= 300) throw new Violation("works", `${method} ${path} got ${answer.body}`);
    return JSON.parse(answer.body);
  }

  async account(id) {
    const { balances, held, expiring, entitlements } = await this.call("GET", `/v1/accounts/-?id=${id}`);
    const byDate = {};
    for (const { expiresAt, amount } of expiring) byDate[expiresAt] = (byDate[expiresAt] ?? 0) + amount;
    return { balance: balances.points ?? 0, held: held.points ?? 0, expiring: byDate, entitlements };
  }

  async entries(id, cursor) {
    const query = `id=${id}&limit=100${cursor ? `&cursor=${encodeURIComponent(cursor)}` : ""}`;
    const { data, next } = await this.call("GET", `/v1/accounts/-/entries?${query}`);
    return next ? [...(await this.entries(id, next)), ...data.reverse()] : data.reverse();
  }
}
