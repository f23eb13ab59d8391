import type { MiddlewareObj } from "@middy/core";
import { type HttpRequest, type HttpResponse, refusal, unavailable } from "../lib/api/http.js";
import { cached } from "../lib/aws/cached.js";
import { dynamoClient, secretsClient, sqsClient } from "../lib/aws/clients.js";
import { functionClock } from "../lib/aws/clock.js";
import { pinDeployment } from "../lib/aws/deployment.js";
import { environment, type Variable } from "../lib/aws/environment.js";
import type { Queue } from "../lib/aws/queue.js";
import { cachedSecret, type Secret } from "../lib/aws/secrets.js";
import { errorFields, powertools } from "../lib/aws/telemetry.js";
import type { Inbox } from "../lib/inbox/context.js";

/** What every function has. */
type Base = Omit<Inbox, "queue">;

export function baseWith<Settings extends Base["settings"]>(
  settings: Settings,
): Base & { readonly settings: Settings } {
  return {
    settings,
    table: { client: dynamoClient(), name: environment("PAIDONCE_TABLE") },
    telemetry: powertools(environment("PAIDONCE_NAME")),
    ...functionClock(),
  };
}

export function inboxWith<Settings extends Inbox["settings"]>(
  settings: Settings,
): Inbox & { readonly settings: Settings } {
  return { ...baseWith(settings), queue: queueAt("PAIDONCE_QUEUE_URL") };
}

export function queueAt(variable: Variable): Queue {
  // Otherwise the SDK sorts its middleware again for each call. The document client does not allow this.
  return { client: sqsClient({ cacheMiddleware: true }), url: environment(variable) };
}

export function secretAt(variable: Variable): Secret {
  return cachedSecret(secretsClient(), environment(variable));
}

/** Nothing where senders are not checked. */
export function addressListUrl(): string | undefined {
  const url = environment("PAIDONCE_ADDRESS_LIST_URL");
  return url === "off" ? undefined : url;
}

/** Before its first request, a function checks that the table is of its own mode, and is no backup that awaits `repost`. */
export function pinnedMode<Event, Result>({ table, settings, now }: Base): MiddlewareObj<Event, Result> {
  const pin = cached(
    () => pinDeployment(table, settings, now()),
    () => Infinity,
  );
  return { before: async () => void (await pin()) };
}

/** Turns what fails outside a route, or outlasts the function's time, into a 503 that the caller retries. */
export function unavailableOnError(
  { telemetry }: Inbox,
  message: "delivery" | "request",
): MiddlewareObj<HttpRequest, HttpResponse> {
  return {
    onError(request) {
      telemetry.log("error", message, {
        status: 503,
        result: "failed",
        code: "unavailable",
        ...errorFields(request.error),
      });
      if (message === "delivery") telemetry.measure({ DeliveryFailures: 1 });
      request.response = refusal(unavailable());
    },
  };
}
