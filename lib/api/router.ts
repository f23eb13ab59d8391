import { errorFields } from "../aws/telemetry.js";
import { ACCOUNT_ROUTES } from "./accounts.js";
import { authorize, demandRight } from "./authorize.js";
import { EVENT_ROUTES } from "./events.js";
import { GIFT_ROUTES } from "./gifts.js";
import { HOLD_ROUTES } from "./holds.js";
import { HttpError, type HttpRequest, type HttpResponse, json, refusal, unavailable } from "./http.js";
import { KEY_ROUTES } from "./keys.js";
import { matcher } from "./match-route.js";
import { CHECKOUT_ROUTES } from "./open-checkout.js";
import { PURCHASE_ROUTES } from "./purchases.js";
import type { Api, Route } from "./route.js";

export const ROUTES: readonly Route[] = [
  ...ACCOUNT_ROUTES,
  ...HOLD_ROUTES,
  ...GIFT_ROUTES,
  ...PURCHASE_ROUTES,
  ...EVENT_ROUTES,
  ...CHECKOUT_ROUTES,
  ...KEY_ROUTES,
];
const matchRoute = matcher(ROUTES);

export async function serve(api: Api, request: HttpRequest): Promise<HttpResponse> {
  if (request.rawPath === "/health") return json(200, { status: "ok" });
  const { telemetry, now } = api;
  const startedAt = now();
  let route: Route | undefined;
  // The route's pattern and not the path, which holds users' ids.
  const about = (status: number): Record<string, unknown> => ({
    route: route && `${route.method} ${route.path}`,
    status,
    requestId: request.requestContext.requestId,
    durationMs: now() - startedAt,
  });
  try {
    const caller = await authorize(api, request);
    const match = await matchRoute(api, caller.request);
    route = match.route;
    demandRight(caller.right, route);
    const response = await route.handle(api, match.call);
    telemetry.log("info", "request", about(response.statusCode));
    return response;
  } catch (error) {
    const answer = error instanceof HttpError ? error : unavailable();
    // A refusal's message may quote the request.
    if (answer.status < 500) telemetry.log("info", "request", { ...about(answer.status), code: answer.code });
    else telemetry.log("error", "request", { ...about(answer.status), code: answer.code, ...errorFields(error) });
    return refusal(answer);
  }
}
