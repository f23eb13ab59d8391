import assert from "node:assert/strict";
import { serve } from "../../../lib/api/router.js";
import { receiveWebhook } from "../../../lib/api/webhook.js";
import { consume } from "../../../lib/apply/consume.js";
import { loadRecords } from "../../../lib/ledger/records.js";
import { CHANGES } from "../../../lib/operations/changes.js";
import { Refusal } from "../../../lib/operations/refusal.js";
import { storeRules } from "../../../lib/sweeper/deployed-rules.js";
import { httpRequest, SANDBOX_SECRET, SANDBOX_TOKEN } from "../../../lib/testing/sandbox.js";
import { signatureFor } from "../../../lib/testing/stripe-events.js";
import { memoryApp } from "../../simulation/memory-app.js";
import { newTable } from "../../simulation/table.js";

/** What tells one ruling from another, of all that its plan shows. */
const subjectOf = ({ kind, id, isAlone, quantity }) => JSON.stringify([kind, id, isAlone, quantity]);

/**
 * The whole product on a table in memory, behind its webhook, its API and the operators' changes. A queued event is
 * consumed at once. Nothing reads the outbox, and no sweeper retries a waiting event.
 */
export class Deployment {
  nowMs = 0;
  /** The kind of each step that took effect. */
  done = [];
  /** By ruling, what the operator was shown as its subject. */
  subjects = new Map();
  #queued = [];
  #isConsuming = false;
  #holds = new Map();
  /** Rulings that were refused so far, such as one on a purchase that is not known yet. */
  #refused = [];
  #lastError;

  constructor(stripeAt) {
    const table = newTable({ onWrite() {}, lag: () => 0 });
    const stripe = async () => stripeAt?.(this.nowMs / 1000);
    this.items = table.items;
    this.app = memoryApp(table, {
      now: () => this.nowMs,
      stripe,
      onSend: (record, queue) => queue === "events" && this.#consume(record),
      onError: (text) => {
        this.#lastError = text;
      },
    });
    const withKey = async () => (await stripe()) ?? Promise.reject(new Error("No API key is stored."));
    this.context = { operator: "kim", table: this.app.table, inbox: this.app, stripe: withKey };
  }

  async #consume(record) {
    this.#queued.push(record);
    if (this.#isConsuming) return;
    this.#isConsuming = true;
    while (this.#queued.length > 0) await consume(this.app, [this.#queued.shift()]);
    this.#isConsuming = false;
  }

  /** Nothing if there are too few credits. */
  async call(method, path, body, key) {
    const headers = { authorization: `Bearer ${SANDBOX_TOKEN}`, ...(key && { "idempotency-key": key }) };
    const answer = await serve(this.app, httpRequest(method, `/v1/${path}`, { body, headers }));
    if (answer.statusCode === 402) return undefined;
    assert(answer.statusCode < 300, `${method} ${path} got ${answer.body} ${this.#lastError}`);
    return JSON.parse(answer.body);
  }

  async take(step) {
    if (step.object) await this.#deliver(step);
    else if (step.settings) await storeRules(this.app.table, Object.assign(this.app, step).settings);
    else if (step.change) this.#refused.push(step);
    else await this.#request(step);
    await this.#operate();
    assert.equal(this.#lastError, undefined);
  }

  async #deliver(event) {
    // The copy of an event in another shape is for another endpoint.
    const body = JSON.stringify({ ...event, id: `${event.id}_${event.api_version?.slice(0, 4) ?? "thin"}` });
    const headers = { "stripe-signature": signatureFor(body, SANDBOX_SECRET) };
    const answer = await receiveWebhook(this.app, httpRequest("POST", "/webhook", { body, headers }));
    assert.equal(answer.statusCode, 200, answer.body);
    if (event.related_object) this.done.push("thin event");
  }

  async #request({ account, customer, spend, hold, end, key, amount }) {
    const take = (route, body) => this.call("POST", `accounts/-/${route}?id=${account}`, body, key ?? account);
    if (customer) await this.call("PUT", `accounts/-/customers/${customer}?id=${account}`);
    if (spend) await take("spend", { unit: "points", amount: spend });
    if (hold) {
      this.#holds.set(key, await take("holds", { unit: "points", amount: hold, timeoutSeconds: 3600 }));
      if (this.#holds.get(key)) this.done.push("hold");
    }
    if (end && this.#holds.get(key)) {
      await this.call("POST", `holds/${this.#holds.get(key).id}/${end}`, amount && { amount });
      this.done.push(end);
    }
  }

  /** The operator types each command again until it is taken, and keeps to the order of those on one purchase. */
  async #operate() {
    const blocked = new Set();
    for (const step of this.#refused.splice(0)) {
      if (!blocked.has(step.input.id ?? step) && (await this.#make(step))) continue;
      blocked.add(step.input.id);
      this.#refused.push(step);
    }
  }

  async #make(step) {
    const { change, input } = step;
    // Later than the command before, as a person's is.
    this.nowMs++;
    const plan = await CHANGES[change](this.context, input).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
    });
    if (plan && input.id) this.subjects.set(step, subjectOf(plan.data));
    if (plan?.apply) this.done.push(input.undo ? "undo" : change);
    await plan?.apply?.(() => {});
    return plan !== undefined;
  }

  /** What the table holds, as the `Shop` has it. */
  async stored() {
    const records = this.items("").filter((item) => "version" in item && "data" in item);
    const ids = records.map(({ pk }) => pk.split("#")).map(([kind, id]) => ({ kind, id }));
    const rows = this.items("outbox#");
    return {
      settings: this.app.settings,
      records: await loadRecords(this.app.table, ids),
      notices: rows.flatMap(({ kind, body }) => (kind === "job" ? [] : JSON.parse(body))),
      jobs: rows.filter(({ kind }) => kind === "job"),
    };
  }
}
