import { serve } from "../../lib/api/router.js";
import { receiveWebhook } from "../../lib/api/webhook.js";
import { consume } from "../../lib/apply/consume.js";
import { settingsOf } from "../../lib/config/settings.js";
import { storeRules } from "../../lib/sweeper/deployed-rules.js";
import { sweepAccounts } from "../../lib/sweeper/due-accounts.js";
import { httpRequest, SANDBOX_SECRET, SANDBOX_TOKEN } from "../../lib/testing/sandbox.js";
import { signatureFor } from "../../lib/testing/stripe-events.js";
import { directClients } from "../simulation/clients.js";
import { Violation } from "../simulation/scheduler.js";
import { newTable, TABLE_NAME } from "../simulation/table.js";
import { sdkError } from "../simulation/wire.js";

/** The product's functions on a table in memory. Nothing fails and nothing races: the simulation is for that. */
export class Product {
  #queued = [];
  #lastError;

  /** Without `callStripe` there is no API key. */
  constructor(callStripe, now, table = newTable()) {
    const { dynamo, sqs } = directClients(async (operation, input) => {
      if (operation === "SendMessage") this.#queued.push(input);
      if (input.QueueUrl) return {};
      return table.operations[operation](input).catch((error) => Promise.reject(error.body ? sdkError(error) : error));
    });
    const log = (_level, _message, fields) => {
      if (fields?.errorClass) this.#lastError = `${fields.errorClass}: ${fields.errorMessage}`;
    };
    this.table = table;
    this.items = table.items;
    this.app = {
      table: { client: dynamo, name: TABLE_NAME },
      queue: { client: sqs, url: "events" },
      outboxQueue: { client: sqs, url: "outbox" },
      tableNames: new Map(),
      telemetry: { log, measure() {} },
      now,
      realNow: () => Date.now(),
      stripe: async () => callStripe,
      signingSecrets: async () => [SANDBOX_SECRET],
      authorization: async () => [SANDBOX_TOKEN],
    };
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
      const { MessageBody: body, MessageGroupId } = this.#queued.shift();
      const attributes = { MessageGroupId, ApproximateReceiveCount: "1" };
      const { batchItemFailures } = await consume(this.app, [{ messageId: "m", receiptHandle: "r", body, attributes }]);
      if (batchItemFailures.length > 0) throw new Violation("works", `${body} failed. ${this.#lastError}`);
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
