import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { checkoutSession, stripeEvent } from "../../lib/testing/stripe-events.js";

export const until = (check) => vi.waitFor(check, { timeout: 40_000, interval: 20 });

export function sale(account = "user_1") {
  const session = checkoutSession({ client_reference_id: account, metadata: { sku: "pack-100" } });
  return stripeEvent("checkout.session.completed", session);
}

/** A server on loopback, for one test. Replace `answer` to change how it behaves; one that does nothing hangs. */
export async function startReceiver(answer = (response) => response.end()) {
  const receiver = { answer, seen: [], url: "" };
  const server = createServer(async (request, response) => {
    const { method, url: path, headers } = request;
    const call = { method, path, headers, id: headers["webhook-id"], body: await text(request) };
    receiver.seen.push(call);
    receiver.answer(response, call);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return Object.assign(receiver, { url: `http://127.0.0.1:${server.address().port}/`, server });
}

export const status = (code, body) => (response) => response.writeHead(code).end(body);

/** Worked out from the specification, and not by the package that signs. */
export function isSignedWith(key, { id, headers, body }) {
  const mac = createHmac("sha256", key).update(`${id}.${headers["webhook-timestamp"]}.${body}`).digest("base64");
  return headers["webhook-signature"].split(" ").includes(`v1,${mac}`);
}
