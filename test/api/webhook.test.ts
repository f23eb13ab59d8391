import { describe, expect, it } from "vitest";
import { MAX_EVENT_BYTES } from "../../lib/api/webhook.js";
import { unpacked } from "../../lib/inbox/event-item.js";
import { signatureFor } from "../../lib/testing/stripe-events.js";
import { depthOf, expectPaidOnce, sale } from "../inbox/sale.js";
import { useWorlds } from "../world.js";

const newWorld = useWorlds();
const [OLD, NEW] = ["whsec_ZqXjKwVy", "whsec_QzJxWkYv"];

async function endpoint(secrets = [OLD, NEW]) {
  const world = await newWorld();
  world.app.signingSecrets = async () => secrets;
  return world;
}

function signed(body, { secret = NEW, offSeconds = 0 } = {}) {
  return { "stripe-signature": signatureFor(body, secret, Math.floor(Date.now() / 1000) + offSeconds) };
}

async function expectRefused(world, answer, status, code, metric) {
  expect(answer).toMatchObject({ status, body: { error: { code } } });
  expect([await world.items(), await depthOf(world.queue)]).toEqual([[], 0]);
  expect(world.logs).toMatchObject([{ message: "delivery", status, code }]);
  expect(world.metrics).toEqual([{ [metric]: 1 }]);
  expect(JSON.stringify([answer, world.logs])).not.toMatch(/ZqXj|KwVy|QzJx|WkYv|@example|[\da-f]{64}/);
}

describe("POST /webhook", () => {
  it.each([
    ["text", "utf8", OLD],
    ["base64", "base64", NEW],
  ])("takes Japanese in a %s body, under either secret", async (_, encoding, secret) => {
    const [world, event] = [await endpoint(), sale({ customer_details: { name: "山田 太郎 𠮷😀" } })];
    const body = `${JSON.stringify(event, null, 2)}\r\n`;
    const isBase64Encoded = encoding === "base64";
    const answer = await world.post(Buffer.from(body).toString(encoding), signed(body, { secret }), {
      isBase64Encoded,
    });
    expect(answer.status).toBe(200);
    expect(unpacked(await world.row(event)).body).toEqual(event);
    await world.drain();
    await expectPaidOnce(world, event);
  });

  it.each([
    ["no signature", () => ({}), /missing/],
    ["a garbled one", () => ({ "stripe-signature": "signed" }), /one timestamp/],
    ["another secret's", (body) => signed(body, { secret: "whsec_other" }), /matches no/],
    ["another body's", (body) => signed(body.replace("ann", "bob")), /matches no/],
    ["an old one", (body) => signed(body, { offSeconds: -400 }), /s old/],
    ["one from the future", (body) => signed(body, { offSeconds: 400 }), /in the future/],
    [
      "two in one header",
      (body) => ({ "stripe-signature": Array(2).fill(signed(body)["stripe-signature"]).join() }),
      /one timestamp/,
    ],
  ])("refuses %s, says why and stores nothing", async (_, headersFor, reason) => {
    const [world, body] = [await endpoint(), JSON.stringify(sale())];
    const answer = await world.post(body, headersFor(body));
    await expectRefused(world, answer, 400, "bad_signature", "BadSignatures");
    expect(answer.body.error.message).toMatch(reason);
    expect(world.logs[0].eventId).toBeUndefined();
  });

  it.each([["not JSON"], [undefined]])("checks the signature before it parses the body %j", async (body) => {
    const world = await endpoint();
    await expectRefused(world, await world.post(body, signed("{}")), 400, "bad_signature", "BadSignatures");
  });

  it.each([
    ["ann@example.com", "not_an_event"],
    ['{"object":"event","id":["ann@example.com"]}', "not_an_event"],
    [JSON.stringify(sale({}, { livemode: true })), "wrong_mode"],
  ])("refuses signed body %# as its code says", async (body, code) => {
    const world = await endpoint();
    await expectRefused(world, await world.post(body, signed(body)), 400, code, "Refusals");
  });

  it.each(["utf8", "base64"])("takes 1 MiB and not a byte more, in %s", async (encoding) => {
    const [world, event] = [await endpoint(), sale({ description: "語".repeat(1000) })];
    const post = (bytes) => {
      const body = Buffer.alloc(bytes, " ");
      body.write(JSON.stringify(event));
      return world.post(body.toString(encoding), signed(body.toString()), { isBase64Encoded: encoding === "base64" });
    };
    await expectRefused(world, await post(MAX_EVENT_BYTES + 1), 413, "too_large", "Refusals");
    await post(MAX_EVENT_BYTES);
    expect((await world.row(event)).state).toBe("received");
  });

  it.each([[[]], [["changeme"]], [["whsec_"]]])(
    "answers 503 while the secret is %j, even signed with it",
    async (secrets) => {
      const [world, body] = [await endpoint(secrets), JSON.stringify(sale())];
      const answer = await world.post(body, signed(body, { secret: secrets[0] }));
      await expectRefused(world, answer, 503, "no_secret", "DeliveryFailures");
    },
  );

  it("answers 503 when the secret cannot be read, and tells only the log why", async () => {
    const [world, body] = [await endpoint(), JSON.stringify(sale())];
    world.app.signingSecrets = () => Promise.reject(new Error("Denied for arn:aws:iam"));
    const answer = await world.post(body, signed(body));
    await expectRefused(world, answer, 503, "unavailable", "DeliveryFailures");
    expect(answer.body.error.message).not.toContain("arn:");
    expect(world.logs[0]).toMatchObject({ level: "error", errorMessage: "Denied for arn:aws:iam" });
  });
});
