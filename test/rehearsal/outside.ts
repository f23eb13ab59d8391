import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { listen } from "../../lib/local/loopback.js";
import { checkoutSession } from "../../lib/testing/stripe-events.js";

export const STRIPE_ADDRESSES = ["203.0.113.1", "203.0.113.2", "203.0.113.3"];

const list = (data) => ({ object: "list", data, has_more: false });

/** One server for all that the functions call outside AWS: Stripe's API, its list of addresses, and the user's app. */
export async function startOutside() {
  const outside = {
    /** What Stripe's API holds, by id. Fields are sent as they are here, expanded or not. */
    objects: new Map(),
    events: [],
    /** The bodies that the app has taken, by path. */
    taken: { "/notify": [], "/receipt": [] },
    appIsDown: false,
  };

  function answer(method, { pathname, searchParams }, body) {
    if (pathname === "/addresses") return [200, { WEBHOOKS: STRIPE_ADDRESSES }];
    if (pathname in outside.taken)
      return outside.appIsDown ? [503, {}] : [200, outside.taken[pathname].push(JSON.parse(body))];
    if (pathname === "/v1/events") {
      return [200, list(outside.events.filter(({ type }) => [...searchParams.values()].includes(type)))];
    }
    if (method === "POST" && pathname === "/v1/checkout/sessions") {
      return [200, checkoutSession({ status: "open", payment_status: "unpaid", payment_intent: null })];
    }
    if (pathname === "/v1/invoice_payments") return [200, list([])];
    const object = outside.objects.get(pathname.split("/").at(-1));
    return object ? [200, object] : [404, { error: { message: `The rehearsal has no ${pathname}.` } }];
  }

  const server = createServer(async (request, response) => {
    const [status, body] = answer(request.method, new URL(request.url, "http://127.0.0.1"), await text(request));
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  return Object.assign(outside, await listen(server));
}
