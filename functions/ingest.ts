import middy, { type MiddlewareObj } from "@middy/core";
import type { HttpRequest, HttpResponse } from "../lib/api/http.js";
import { type Ingest, receiveWebhook } from "../lib/api/webhook.js";
import { environment } from "../lib/aws/environment.js";
import { sourceCheck } from "../lib/sweeper/source-addresses.js";
import { addressListUrl, inboxWith, pinnedMode, secretAt, unavailableOnError } from "./wiring.js";

const { allowedAddresses, ...settings } = JSON.parse(environment("PAIDONCE_INGEST_SETTINGS"));
const inbox = inboxWith({ ...settings, mode: environment("PAIDONCE_MODE") });
const ingest: Ingest = {
  ...inbox,
  signingSecrets: secretAt("PAIDONCE_WEBHOOK_SECRET_ID"),
  mayDeliver: addressListUrl() ? sourceCheck(inbox, allowedAddresses) : undefined,
};

let isWarm = false;

/** A new process needs the mode, the secret and Stripe's addresses. Begun here, the three reads take the time of one. */
const readAhead: MiddlewareObj<HttpRequest, HttpResponse> = {
  before({ event }) {
    if (isWarm) return;
    isWarm = true;
    // Both are cached, and the code that needs one waits for it and reports its failure.
    void Promise.allSettled([ingest.signingSecrets(), ingest.mayDeliver?.(event.requestContext.http.sourceIp)]);
  },
};

export const handler = middy<HttpRequest, HttpResponse>({ timeoutEarlyInMillis: 500 })
  .use(unavailableOnError(ingest, "delivery"))
  .use(readAhead)
  .use(pinnedMode(ingest))
  .handler((request) => receiveWebhook(ingest, request));
