import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** A loopback server that lasts until the test ends. `answer(url)` gives `[status, body]`. */
export async function serve(answer) {
  const server = createServer(async (request, response) => {
    const [status, body] = await answer(new URL(request.url, "http://127.0.0.1"));
    if (status === "drop") return request.socket.destroy();
    return response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** Stripe's `GET /v1/events`, over `events`. `status` is what it answers once it has answered `healthyCalls`. */
export async function startEventList() {
  const list = { events: [], queries: [], status: 200, healthyCalls: 0 };
  const refusal = (status, message) => [status, { error: { type: "invalid_request_error", message } }];
  const url = await serve(({ searchParams: query }) => {
    const types = [...query].filter(([name]) => name.startsWith("types[")).map(([, type]) => type);
    const [from, to] = ["gte", "lte"].map((end) => Number(query.get(`created[${end}]`)));
    list.queries.push({ from, to, types });
    if (list.status !== 200 && list.queries.length > list.healthyCalls) return refusal(list.status, "Needs event_read");
    if (types.length > 20) return refusal(400, "Too many types");
    const undeliveredOnly = query.get("delivery_success") === "false";
    const timeOf = (event) => event.listedAt ?? event.created;
    const matches = list.events
      .filter((event) => types.includes(event.type) && timeOf(event) >= from && timeOf(event) <= to)
      .filter((event) => !undeliveredOnly || event.pending_webhooks > 0)
      .sort((one, other) => timeOf(other) - timeOf(one));
    const start = matches.findIndex(({ id }) => id === query.get("starting_after")) + 1;
    const end = start + Math.min(100, Number(query.get("limit") ?? 10));
    return [200, { object: "list", data: matches.slice(start, end), has_more: end < matches.length }];
  });
  return Object.assign(list, { url });
}
