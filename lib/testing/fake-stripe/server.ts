import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Catalog } from "../../config/types.js";
import { type Listener, listen, readBody } from "../../local/loopback.js";
import type { TestEvent } from "../deployment.js";
import { onClock } from "../time.js";
import { apiOn } from "./api.js";
import { buyerPage } from "./pages.js";
import { passTime } from "./sales.js";
import { emptyStore, Refusal, type Store } from "./store.js";

const MAX_BODY_BYTES = 1024 * 1024;

export { FAKE_KEY } from "../../local/runner-file.js";

/** The deployment that the fake serves. */
export interface Listening {
  now(): Date;
  deliver(event: TestEvent): Promise<unknown>;
}

export interface FakeStripe extends Listener {
  readonly store: Store;
  /** Renews what has fallen due, and resolves when every event so far has been processed. */
  catchUp(): Promise<void>;
}

/** Stripe's API, Checkout and portal on loopback. It keeps the deployment's time, and sends its events there. */
export async function startFakeStripe(
  catalog: Catalog,
  deployment: Listening,
  port: number,
  report: (error: unknown) => void,
): Promise<FakeStripe> {
  const server = createServer();
  const listener = await listen(server, port);
  const store = emptyStore(catalog, listener.url);
  const api = apiOn(store);
  const upToDate = <Result>(act: () => Result): Result =>
    onClock(deployment.now, () => {
      passTime(store);
      return act();
    });
  let sending = Promise.resolve();
  const sendAll = async (): Promise<void> => {
    for (let event = store.unsent.shift(); event; event = store.unsent.shift())
      await deployment.deliver(event).catch(report);
  };
  const catchUp = (): Promise<void> => {
    sending = upToDate(() => sending).then(sendAll);
    return sending;
  };

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    const { method = "GET", headers } = request;
    const { pathname: path, searchParams } = new URL(request.url ?? "/", listener.url);
    const body = await readBody(request, MAX_BODY_BYTES);
    if (!body) throw new Refusal(413, `The body is over ${MAX_BODY_BYTES} bytes.`);
    const form = method === "GET" ? undefined : new URLSearchParams(body.toString());
    const idempotencyKey = headers["idempotency-key"] as string | undefined;
    const result = upToDate(() =>
      path.startsWith("/v1/")
        ? { json: api({ method, path, params: form ?? searchParams, idempotencyKey }) }
        : buyerPage(store, path, searchParams, form),
    );
    const delivered = catchUp();
    // The API must not wait: its caller may be the very function that an event is waiting for.
    if ("json" in result) return sendJson(response, 200, result.json);
    // A page does, so that the app's next page shows the change.
    await delivered;
    if ("redirect" in result) return response.writeHead(303, { location: new URL(result.redirect).href }).end();
    return response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(result.html);
  }
  server.on("request", (request, response) =>
    answer(request, response).catch((error: Error) => {
      const { status, type } = error instanceof Refusal ? error : { status: 500, type: "api_error" };
      // A decline is an error that has events too.
      void catchUp();
      sendJson(response, status, { error: { type, message: error.message } });
    }),
  );
  return { ...listener, store, catchUp };
}

function sendJson(response: ServerResponse, status: number, body: object): ServerResponse {
  return response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
