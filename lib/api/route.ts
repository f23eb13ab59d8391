import type * as v from "valibot";
import type { Worker } from "../apply/context.js";
import type { Secret } from "../aws/secrets.js";
import { userId } from "../config/checks.js";
import { RequestError } from "../config/request-error.js";
import type { View } from "./answer-fields.js";
import type * as answers from "./answers.js";

/** Each includes those before it. No `spend` route gives credits, though it can begin a top-up that was opted into. */
export const RIGHTS = ["read", "spend", "full"] as const;
export type Right = (typeof RIGHTS)[number];

export interface Api extends Worker {
  /** The bearer tokens, or `iam` when API Gateway checks the caller's signature instead. */
  readonly authorization: Secret | "iam";
  /** The bearer tokens that have less than every right. */
  readonly limitedTokens?: { readonly read: Secret; readonly spend: Secret };
}

/** A request that has passed its route's checks. */
export interface Call<Params = unknown, Body = unknown> {
  readonly params: Params & { readonly id: string };
  readonly body: Body;
  /** Empty unless the route is `keyed`. */
  readonly idempotencyKey: string;
  /** Tells the caller that the answer, or the refusal, is that of an earlier request. */
  markRepeat(): void;
}

type Answers = typeof answers;

interface Description<Params extends v.ObjectEntries, Body, Answer extends keyof Answers> {
  /** The operation's name in openapi.json, which generated clients take for their method's. */
  readonly name: string;
  readonly summary: string;
  /** By default `read` for a GET, and otherwise `full`. */
  readonly right?: Right;
  /** The path's parts and the query's fields, beside the `id` that the path may have. Any other field is refused. */
  readonly params?: Params;
  readonly body?: v.GenericSchema<unknown, Body>;
  /** It needs an Idempotency-Key. */
  readonly keyed?: boolean;
  /** By name, so that the function need not load the schema. */
  readonly answer: Answer;
  /** Beyond those that follow from the other fields. */
  readonly errors?: readonly answers.ErrorCode[];
  handle(api: Api, call: Call<v.InferOutput<v.ObjectSchema<Params, undefined>>, Body>): Promise<View<Answers[Answer]>>;
}

export interface Route extends Description<v.ObjectEntries, unknown, keyof Answers> {
  readonly method: "GET" | "POST" | "PUT" | "DELETE";
  /** `-` stands for an `id` that only the query can carry. A `{part}` can be in the path or in the query. */
  readonly path: string;
  readonly right: Right;
}

/** All that is said of a route. The router, the checks, the client's types and openapi.json follow from it. */
export function route<Params extends v.ObjectEntries, Body, Answer extends keyof Answers>(
  method: Route["method"],
  path: string,
  description: Description<Params, Body, Answer>,
): Route {
  const params = { ...(/\/(-|\{id\})/.test(path) && { id: userId }), ...description.params };
  return { method, path, right: method === "GET" ? "read" : "full", ...description, params };
}

export function found<Value>(value: Value | undefined, otherwise: string): Value {
  if (value === undefined) throw new RequestError("not_found", otherwise);
  return value;
}

export function iso(time: number): string {
  return new Date(time).toISOString();
}

export function isoOrNull(time: number | undefined): string | null {
  return time === undefined ? null : iso(time);
}
