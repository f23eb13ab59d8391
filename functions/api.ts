import middy from "@middy/core";
import type { HttpRequest, HttpResponse } from "../lib/api/http.js";
import type { Api } from "../lib/api/route.js";
import { serve } from "../lib/api/router.js";
import { environment } from "../lib/aws/environment.js";
import { pinnedMode, secretAt, unavailableOnError } from "./wiring.js";
import { workerFromEnvironment } from "./worker-wiring.js";

const authorization = environment("PAIDONCE_API_AUTHORIZATION") === "iam" ? "iam" : secretAt("PAIDONCE_API_TOKEN_ID");
const limitedTokens = { read: secretAt("PAIDONCE_READ_TOKEN_ID"), spend: secretAt("PAIDONCE_SPEND_TOKEN_ID") };
const api: Api = { ...workerFromEnvironment(), authorization, limitedTokens };

export const handler = middy<HttpRequest, HttpResponse>({ timeoutEarlyInMillis: 500 })
  .use(unavailableOnError(api, "request"))
  .use(pinnedMode(api))
  .handler((request) => serve(api, request));
