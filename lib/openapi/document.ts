import { readFileSync } from "node:fs";
import * as v from "valibot";
import { rightFor } from "../api/authorize.js";
import type { Route } from "../api/route.js";
import { ROUTES } from "../api/router.js";
import type { ErrorCode } from "../api/views.js";
import { name, text, userId } from "../config/checks.js";
import { DEFAULT_NOTICE_TYPES } from "../config/notices.js";
import { WEBHOOK_PATH } from "../deployment/functions.js";
import type { ANSWERS } from "./answers.js";
import { answerSchemas, jsonSchemaOf } from "./json-schema.js";
import { NOTICES } from "./notices.js";
import { OPERATIONS, type Operation, STATUS_OF } from "./operations.js";
import { SECURITY_SCHEMES, securityOf } from "./security.js";
import { time } from "./shape.js";

const ANY_ROUTE: readonly ErrorCode[] = ["invalid_request", "unauthorized", "no_such_route", "unavailable"];
const STRING = { type: "string" };

const jsonOf = (schema: object): object => ({ "application/json": { schema } });
const named = (answer: keyof typeof ANSWERS): object => jsonOf({ $ref: `#/components/schemas/${answer}` });
const header = (name: string, description: string, schema: object = STRING): object => ({
  name,
  in: "header",
  required: true,
  description,
  schema,
});

function refusals(byStatus: Readonly<Record<number, readonly string[]>>): object {
  const responses = Object.entries(byStatus).map(([status, codes]) => [
    status,
    { description: codes.map((code) => `\`${code}\``).join(", "), "x-error-codes": codes, content: named("Refusal") },
  ]);
  return {
    ...Object.fromEntries(responses),
    default: { description: "API Gateway's own answer, such as 403 or 429, which has only a `message`." },
  };
}

function errorsOf(route: Route, { errors = [], keyed, body }: Operation): Record<number, ErrorCode[]> {
  const byStatus: Record<number, ErrorCode[]> = {};
  const codes: ErrorCode[] = [...ANY_ROUTE, ...errors];
  if (rightFor(route) !== "read") codes.push("forbidden");
  if (keyed) codes.push("key_reused");
  if (body) codes.push("too_large");
  for (const code of codes) byStatus[STATUS_OF[code]] = [...(byStatus[STATUS_OF[code]] ?? []), code];
  return byStatus;
}

/** A part that holds users' text can also be in the query, where API Gateway leaves it as it is. */
function pathParameters({ path }: Route): object[] {
  return [...path.matchAll(/\{(\w+)\}/g)].flatMap(([, part]): object[] => {
    const inPath = { name: part, in: "path", required: true, schema: STRING };
    const schema = { id: /^\/v1\/(accounts|purchases)\//.test(path) && userId, name }[part as string];
    if (!schema) return [inPath];
    const description = `Send \`-\` here and the ${part} in the query, unless it can never hold \`/\`, \`?\` or \`%\`.`;
    return [
      { ...inPath, description, schema: jsonSchemaOf(schema), example: "-" },
      { name: part, in: "query", description: `The ${part}, if the path has \`-\`.`, schema: jsonSchemaOf(schema) },
    ];
  });
}

function operationOf(route: Route): object {
  const operation = OPERATIONS[`${route.method} ${route.path}`];
  if (!operation) throw new Error(`Describe ${route.method} ${route.path} in lib/openapi/operations.ts.`);
  const { id, summary, body, bodyIsOptional, query = {}, keyed, answer } = operation;
  const keyAdvice = "Names what is paid for, such as a job's id. A repeat gets the first answer, a 402 included.";
  const replayed = { "Idempotent-Replayed": { description: "`true` on the answer to a repeat.", schema: STRING } };
  return {
    operationId: id,
    summary,
    security: securityOf(route),
    parameters: [
      ...pathParameters(route),
      ...Object.entries(query).map(([name, schema]) => ({ name, in: "query", schema: jsonSchemaOf(schema) })),
      ...(keyed ? [header("Idempotency-Key", keyAdvice, jsonSchemaOf(text(255)))] : []),
    ],
    requestBody: body && { required: !bodyIsOptional, content: jsonOf(jsonSchemaOf(body)) },
    responses: {
      200: { description: "Done.", headers: keyed && replayed, content: named(answer) },
      ...refusals(errorsOf(route, operation)),
    },
  };
}

const OPEN_PATHS = {
  "/health": {
    get: {
      operationId: "getHealth",
      summary: "Check that the API's function runs",
      security: [],
      responses: { 200: { description: "It does.", content: named("Health") } },
    },
  },
  [WEBHOOK_PATH]: {
    post: {
      operationId: "receiveStripeEvent",
      summary: "Where Stripe delivers its events. Your app never calls it",
      security: [],
      parameters: [header("Stripe-Signature", "Stripe's signature of the body.")],
      requestBody: { required: true, content: jsonOf({ type: "object", description: "A snapshot or a thin event." }) },
      responses: {
        200: { description: "The event is stored and queued.", content: named("Delivery") },
        ...refusals({
          400: ["bad_signature", "not_an_event", "wrong_mode"],
          403: ["unlisted_sender"],
          413: ["too_large"],
          503: ["no_secret", "unavailable"],
        }),
      },
    },
  },
};

function notificationOf(type: string, { summary, data }: (typeof NOTICES)[keyof typeof NOTICES]): object {
  const byDefault = DEFAULT_NOTICE_TYPES.some((each) => each === type);
  const body = v.object({ type: v.literal(type), timestamp: time, data });
  return {
    operationId: type.replace(/[._](\w)/g, (_, first: string) => first.toUpperCase()),
    summary,
    description: byDefault ? undefined : "Sent only to a destination that names it in `types`.",
    security: [],
    parameters: [
      header("webhook-id", "The same on every attempt. Act on each id once."),
      header("webhook-timestamp", "Of this attempt, in seconds since 1970."),
      header("webhook-signature", "As Standard Webhooks specifies, one for each secret."),
    ],
    requestBody: { required: true, content: jsonOf(jsonSchemaOf(body)) },
    responses: { "2XX": { description: "Received. Any other answer is retried." } },
  };
}

export function openApiText(): string {
  const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  const paths: Record<string, object> = {};
  for (const route of ROUTES)
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operationOf(route) };
  const notifications = Object.entries(NOTICES).map(([type, notice]) => [type, { post: notificationOf(type, notice) }]);
  const document = {
    openapi: "3.1.0",
    info: {
      title: "paidonce",
      version,
      description:
        "For your server, never for a browser. Every request is safe to send again. " +
        "A later release may add fields to answers and notifications, and values to their enumerations.",
      license: { name: "MIT", identifier: "MIT" },
    },
    servers: [{ url: "http://127.0.0.1:4242", description: "The local runner. A stack's URL is its output ApiUrl." }],
    paths: { ...paths, ...OPEN_PATHS },
    webhooks: Object.fromEntries(notifications),
    components: { schemas: answerSchemas(), securitySchemes: SECURITY_SCHEMES },
  };
  return `${JSON.stringify(document, null, 2)}\n`;
}
