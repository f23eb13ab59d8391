import { serve } from "../../../lib/api/router.js";
import { pinDeployment } from "../../../lib/aws/deployment.js";
import { sweepErasures } from "../../../lib/operations/correct/erase/background.js";
import { Refusal } from "../../../lib/operations/refusal.js";
import { dispatch } from "../../../lib/outbox/dispatch.js";
import { sweepEndedAccess } from "../../../lib/sweeper/access.js";
import { recordSweep } from "../../../lib/sweeper/last-sweep.js";
import { sweep } from "../../../lib/sweeper/stalled-events.js";
import { sweepOutbox } from "../../../lib/sweeper/stalled-rows.js";
import { httpRequest, SANDBOX_TOKEN } from "../../../lib/testing/sandbox.js";
import { Product } from "../product.js";
import { Tables } from "./tables.js";

export const ADDRESS = "ann@example.com";

/** The product with all else that it stores: passes, the free plan, jobs and a buyer's address. */
export class Shop extends Product {
  tables = new Tables();
  /** Each request that has a key or ends a hold, with its first answer. */
  answered = [];
  /** The key of each job that has run. */
  sent = [];
  /** Stripe's events are stored, and their messages are lost. */
  isStalled = false;
  /** No function runs. */
  isClosed = false;
  #rows = [];

  constructor(...given) {
    super(...given);
    const { app } = this;
    const { client } = app.queue;
    app.table = this.tables.add("old");
    const isLost = ({ input }) => this.isStalled && input.MessageBody.includes('"evt_');
    app.queue = { url: "events", client: { send: async (command) => (isLost(command) ? {} : client.send(command)) } };
    app.outboxQueue = { url: "outbox", client: { send: async ({ input }) => this.#rows.push(input) } };
    // A top-up's id comes from its account's revision, which a mending raises.
    app.topUp = () => void this.sent.push("a top-up");
  }

  get context() {
    const { app } = this;
    const stripe = async () => (await app.stripe()) ?? Promise.reject(new Error("No API key is stored."));
    return { operator: "kim", table: app.table, inbox: app, outbox: app, stripe, timeZone: app.settings.timeZone };
  }

  async deploy({ catalog, timeZone = "UTC", ...config }) {
    const pass = catalog.bulk && { bulk: { ...catalog.bulk, entitlements: ["course"], accessDays: 30 } };
    const pack = catalog.pack && { pack: { ...catalog.pack, entitlements: ["ebook"], limits: { seats: 2 } } };
    await super.deploy({
      ...{ ...config, timeZone, catalog: { ...catalog, ...pass, ...pack } },
      free: { credits: { points: 40 } },
      forwardMetadata: ["email"],
      jobs: { receipt: (_, { idempotencyKey }) => void this.sent.push(idempotencyKey) },
      handlers: {
        "purchase.paid": ({ data: { purchaseId, metadata } }) => [
          { type: "job", key: `receipt:${purchaseId}`, job: "receipt", data: { purchaseId, ...metadata } },
          { type: "credit", key: `bonus:${purchaseId}`, unit: "stars", amount: 5, tiedToPurchase: true },
        ],
      },
    });
    await pinDeployment(this.app.table, this.app.settings, this.app.now());
  }

  deliver({ data, ...event }) {
    const { object } = data;
    const personal = { metadata: { ...object.metadata, email: ADDRESS }, customer_details: { email: ADDRESS } };
    return super.deliver({ ...event, data: { ...data, object: { ...object, ...(object.metadata?.sku && personal) } } });
  }

  async drain() {
    if (!this.isClosed) await super.drain();
  }

  async ask(method, path, body, key) {
    const headers = { authorization: `Bearer ${SANDBOX_TOKEN}`, ...(key && { "idempotency-key": key }) };
    const { statusCode: status, body: text } = await serve(this.app, httpRequest(method, path, { body, headers }));
    if (status >= 500) throw new Error(`${method} ${path} got ${text}`);
    return { status, body: JSON.parse(text) };
  }

  /** Nothing if it is refused. */
  async call(...request) {
    const [, path, , key] = request;
    const answer = await this.ask(...request);
    if ((key || /\/(spends|capture|release)\b/.test(path)) && [200, 402].includes(answer.status))
      this.answered.push({ request, answer });
    return answer.status === 200 ? answer.body : undefined;
  }

  /** One that is refused does nothing. */
  async make(change, input) {
    const plan = await change(this.context, input).catch((error) =>
      error instanceof Refusal ? undefined : Promise.reject(error),
    );
    const outcome = await plan?.apply?.(() => {});
    await this.drain();
    return outcome ?? plan;
  }

  async sweep() {
    const { app } = this;
    this.isStalled = false;
    await super.sweep();
    for (const pass of [sweepEndedAccess, sweep]) await pass(app);
    await this.drain();
    // Messages may be lost at any time, so only the sweeper's count here.
    this.#rows.length = 0;
    await sweepOutbox(app);
    for (const { MessageBody: body, MessageGroupId } of this.#rows.splice(0))
      await dispatch(app, [{ messageId: "m", receiptHandle: "r", body, attributes: { MessageGroupId } }]);
    await sweepErasures(app);
    await this.noteSweep();
  }

  noteSweep() {
    return recordSweep(this.app.table, { at: this.app.now(), eventTypes: [] });
  }
}
