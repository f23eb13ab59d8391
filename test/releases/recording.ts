// Runs in a release's test folder (see make.sh), so these paths are the release's.
import { writeFileSync } from "node:fs";
import { receiveBatch, settleBatch } from "../lib/local/event-source.js";
import { dispatch } from "../lib/outbox/dispatch.js";
import { ORDER } from "./api/stripe-checkout.js";

export function save(name, lines) {
  const bytesAsText = function (key, value) {
    return this[key] instanceof Uint8Array ? { base64: Buffer.from(this[key]).toString("base64") } : value;
  };
  writeFileSync(`${name}.jsonl`, lines.map((line) => `${JSON.stringify(line, bytesAsText)}\n`).join(""));
}

export async function saveTable(world) {
  const place = ({ pk, sk }) => `${pk} ${sk}`;
  const items = (await world.items()).toSorted((a, b) => (place(a) < place(b) ? -1 : 1));
  save(
    "table",
    items.map(({ pk, sk, v, ...rest }) => ({ pk, sk, v, ...rest })),
  );
  return items;
}

async function* batchesOf(queue) {
  for (let batch = await receiveBatch(queue); batch.length > 0; batch = await receiveBatch(queue)) yield batch;
}

export async function messagesIn({ queue, deadLetters, outbox }) {
  const messages = [];
  for (const [name, from] of Object.entries({ events: queue, deadLetters, outbox: outbox.queue })) {
    for await (const batch of batchesOf(from)) {
      await settleBatch(from, batch, {});
      const [{ body, attributes }] = batch;
      messages.push({ queue: name, group: attributes.MessageGroupId, body });
    }
  }
  return messages;
}

/** Takes the world's Stripe key away, and adds the steps that each release's recording takes. */
export function withSteps(world) {
  const { app } = world;
  const withKey = app.stripe;
  Object.assign(app, { stripe: async () => undefined, notifySecrets: async () => ["whsec_c2VjcmV0"] });
  return Object.assign(world, {
    withKey,
    async call(request) {
      const { status, body } = await world.api(request.method, request.path, request);
      return { request, answer: { status, body } };
    },
    async send() {
      for await (const batch of batchesOf(world.outbox.queue))
        await settleBatch(world.outbox.queue, batch, await dispatch(app, batch));
    },
    rowOf: async (objectId) => (await world.items("outbox#")).find((row) => row.objectId === objectId),
  });
}

/** One order has its Session. For the other, Stripe made one and the reply was lost. */
export async function openCheckouts(world) {
  const { app, stripe } = world;
  const buy = (orderId) => world.call({ method: "POST", path: "/v1/checkouts", body: { ...ORDER, orderId } });
  const keyless = app.stripe;
  app.stripe = world.withKey;
  const recorded = await buy("order_open");
  stripe.dropsReplies = true;
  const unknown = await buy("order_unknown");
  app.stripe = keyless;
  return [recorded, unknown].map((call, position) => ({ ...call, session: stripe.sessions()[position] }));
}
