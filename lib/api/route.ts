import * as v from "valibot";
import type { Worker } from "../apply/context.js";
import type { Secret } from "../aws/secrets.js";
import { describeIssues } from "../config/checks.js";
import { type CallStripe, StripeKeyError, StripeNotFoundError, StripeUnavailableError } from "../stripe/client.js";
import { bodyOf, HttpError, type HttpRequest, type HttpResponse, invalid } from "./http.js";

export const MAX_BODY_BYTES = 64 * 1024;
const MAX_BODY_DEPTH = 12;

export interface Api extends Worker {
  /** The bearer tokens, or `iam` when API Gateway checks the caller's signature instead. */
  readonly authorization: Secret | "iam";
  /** The bearer tokens that have less than every right. */
  readonly limitedTokens?: { readonly read: Secret; readonly spend: Secret };
}

export interface Call {
  readonly request: HttpRequest;
  readonly query: URLSearchParams;
  /** The path's `{id}`, `{customer}` and `{name}`, decoded. Each is empty if the route has none. */
  readonly id: string;
  readonly customer: string;
  readonly name: string;
}

export interface Route {
  readonly method: "GET" | "POST" | "PUT" | "DELETE";
  readonly path: string;
  handle(api: Api, call: Call): Promise<HttpResponse>;
}

export function checked<Output>(schema: v.GenericSchema<unknown, Output>, input: unknown, what: string): Output {
  const result = v.safeParse(schema, input);
  if (result.success) return result.output;
  throw invalid(describeIssues(result.issues, what).slice(0, 5).join("; "));
}

/** `ifEmpty` stands for a body that may be left out. */
export function jsonBody<Output>(
  { request }: Call,
  schema: v.GenericSchema<unknown, Output>,
  ifEmpty?: object,
): Output {
  const body = (!request.body && ifEmpty) || parsed(bodyOf(request, MAX_BODY_BYTES));
  if (nestsDeeper(body, MAX_BODY_DEPTH)) throw invalid(`The body nests more than ${MAX_BODY_DEPTH} levels deep.`);
  return checked(schema, body, "the body");
}

/** Strict about UTF-8, because replacement characters would make two ids equal. */
function parsed(bytes: Buffer): unknown {
  try {
    return JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
  } catch {
    throw invalid("The body is not JSON in UTF-8.");
  }
}

function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeper(inner, levels - 1));
}

export function stripeUnavailable(reason: string): HttpError {
  const message = `${reason} It is safe to send the same request again.`;
  return new HttpError(503, "stripe_unavailable", message, { "retry-after": "1" });
}

/** Runs a route that needs Stripe. A key's faults are 501, which nothing retries: only the operator can mend them. */
export async function withStripe<Result>(api: Api, work: (stripe: CallStripe) => Promise<Result>): Promise<Result> {
  try {
    const stripe = await api.stripe();
    if (!stripe) throw new HttpError(501, "no_api_key", "This route calls Stripe, and no Stripe API key is stored.");
    return await work(stripe);
  } catch (error) {
    // An object that we know of and Stripe does not is in another account than the key.
    if (error instanceof StripeKeyError || error instanceof StripeNotFoundError)
      throw new HttpError(501, "bad_api_key", error.message);
    throw error instanceof StripeUnavailableError ? stripeUnavailable(error.message) : error;
  }
}
