import { readFileSync } from "node:fs";
import * as v from "valibot";
import { string, time } from "../../lib/api/answer-fields.js";
import * as answers from "../../lib/api/answers.js";
import { idempotencyKey } from "../../lib/api/read-request.js";
import { RIGHTS, type Route } from "../../lib/api/route.js";
import { ROUTES } from "../../lib/api/router.js";
import { DEFAULT_NOTICE_TYPES } from "../../lib/config/notices.js";
import { type Code, STATUS_OF, WEBHOOK_STATUS_OF } from "../../lib/config/request-error.js";
import { WEBHOOK_PATH } from "../../lib/deployment/functions.js";
import { jsonSchemaOf, jsonSchemasOf } from "./json-schema.js";
import { NOTES } from "./notes.js";
import { NOTICES } from "./notices.js";

const ANSWERS = { ...answers };
const ANY_ROUTE: readonly Code[] = ["invalid_request", "unauthorized", "no_such_route", "unavailable"];
const STRING = { type: "string" };

const componentOf = ({ answer }: Route): string => answer.replace(/View$/, "");

const COMPONENTS = {
  ...Object.fromEntries(ROUTES.map((route) => [componentOf(route), ANSWERS[route.answer]])),
  Delivery: v.object({ id: string, result: v.picklist(["accepted", "duplicate"]) }),
  Health: v.object({ status: v.literal("ok") }),
  // Each response lists the codes that it can have.
  Refusal: v.object({ error: v.object({ ...ANSWERS.ErrorView.entries.error.entries, code: string }) }),
};

const bearer = (description: string): object => ({ type: "http", scheme: "bearer", description });

const SECURITY_SCHEMES = {
  fullToken: bearer("May call every route."),
  spendToken: bearer("May read, spend and hold."),
  readToken: bearer("May only read."),
  iam: {
    type: "apiKey",
    in: "header",
    name: "Authorization",
    description:
      'With `apiAuthorization: "iam"`, a Signature Version 4 for `execute-api` takes the place of any token.',
    "x-amazon-apigateway-authtype": "awsSigv4",
  },
};

const jsonOf = (schema: object): object => ({ "application/json": { schema } });
const named = (component: string): object => jsonOf({ $ref: `#/components/schemas/${component}` });
const header = (name: string, description: string, schema: object = STRING): object => ({
  name,
  in: "header",
  required: true,
  description,
  schema,
});

function refusals(all: readonly Code[]): object {
  const responses = all.map((code) => {
    const codes = all.filter((each) => STATUS_OF[each] === STATUS_OF[code]);
    const description = codes.map((each) => `\`${each}\``).join(", ");
    return [STATUS_OF[code], { description, "x-error-codes": codes, content: named("Refusal") }];
  });
  return {
    ...Object.fromEntries(responses),
    default: { description: "API Gateway's own answer, such as 403 or 429, which has only a `message`." },
  };
}

function errorsOf({ errors = [], right, keyed, body }: Route): Code[] {
  const codes = [...ANY_ROUTE, ...errors];
  if (right !== "read") codes.push("forbidden");
  if (keyed) codes.push("key_reused");
  if (body) codes.push("too_large");
  return codes;
}

function parametersOf({ path, params = {} }: Route): object[] {
  return Object.entries(params).flatMap(([name, field]): object[] => {
    const inQuery = { name, in: "query", schema: jsonSchemaOf(field) };
    if (!path.includes(`{${name}}`)) return [{ ...inQuery, required: field.type !== "optional" }];
    const description = `The ${name}, or \`-\` if it is in the query. Only the query can carry \`/\`, \`?\` or \`%\`.`;
    return [
      { name, in: "path", required: true, description, schema: STRING },
      { ...inQuery, description: `The ${name}, if the path has \`-\`.` },
    ];
  });
}

function operationOf(route: Route): object {
  const { name, summary, right, body, keyed } = route;
  const keyAdvice = "Names what is paid for, such as a job's id. A repeat gets the first answer, a 402 included.";
  const replayed = { "Idempotent-Replayed": { description: "`true` on the answer to a repeat.", schema: STRING } };
  const tokens = RIGHTS.slice(RIGHTS.indexOf(right)).map((each) => `${each}Token`);
  return {
    operationId: name,
    summary,
    description: NOTES[name]?.join("\n\n"),
    security: [...tokens.reverse(), "iam"].map((scheme) => ({ [scheme]: [] })),
    parameters: [
      ...parametersOf(route),
      ...(keyed ? [header("Idempotency-Key", keyAdvice, jsonSchemaOf(idempotencyKey))] : []),
    ],
    requestBody: body && { required: body.type !== "optional", content: jsonOf(jsonSchemaOf(body)) },
    responses: {
      200: { description: "Done.", headers: keyed && replayed, content: named(componentOf(route)) },
      ...refusals(errorsOf(route)),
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
        ...refusals([...(Object.keys(WEBHOOK_STATUS_OF) as Code[]), "too_large", "unavailable"]),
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
        "An account's or an order's id goes in the query, because API Gateway decodes a path and cuts it at `?`. " +
        "A query field that the route lacks, or that is given twice, gets 400. A body can be 12 levels deep. " +
        "A later release may add fields to answers and notifications, and values to their enumerations.",
      license: { name: "MIT", identifier: "MIT" },
    },
    servers: [{ url: "http://127.0.0.1:4242", description: "The local runner. A stack's URL is its output ApiUrl." }],
    paths: { ...paths, ...OPEN_PATHS },
    webhooks: Object.fromEntries(notifications),
    components: { schemas: jsonSchemasOf(COMPONENTS), securitySchemes: SECURITY_SCHEMES },
  };
  return `${JSON.stringify(document, null, 2)}\n`;
}
