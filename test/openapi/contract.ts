import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { expect } from "vitest";
import published from "../../openapi.json" with { type: "json" };

// Judges real traffic by the checked-in file, with a validator that shares no code with what generated it.

const ajv = addFormats(new Ajv2020({ allErrors: true, keywords: ["components"] }));

/** The file lets an answer gain fields. Here it may not, so that a field which the file lacks is a failure. */
const closed = (schema) =>
  JSON.parse(JSON.stringify(schema), (_, value) =>
    value?.type === "object" && value.properties ? { additionalProperties: false, ...value } : value,
  );

const validators = new Map();

export function problemsWith({ content }, value) {
  const { schema } = content["application/json"];
  const key = JSON.stringify(schema);
  if (!validators.has(key)) validators.set(key, ajv.compile(closed({ ...schema, components: published.components })));
  const validate = validators.get(key);
  return validate(value) ? [] : validate.errors;
}

export const OPERATIONS = Object.entries(published.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method: method.toUpperCase() })),
);

export function operationFor(method, target) {
  const fits = ({ path }) => new RegExp(`^${path.replace(/\{\w+\}/g, "[^/?]+")}(\\?|$)`).test(target);
  return OPERATIONS.find((each) => each.method === method && fits(each));
}

export function expectDescribed(operation, { status, body }) {
  const response = operation.responses[status];
  expect(response, `${operation.operationId} answered ${status}`).toBeDefined();
  expect(problemsWith(response, body), JSON.stringify(body)).toEqual([]);
  if (status !== 200) expect(response["x-error-codes"], operation.operationId).toContain(body.error.code);
}

export function expectNotificationDescribed({ headers, body }) {
  const sent = JSON.parse(body);
  const { parameters, requestBody } = published.webhooks[sent.type].post;
  expect(Object.keys(headers)).toEqual(expect.arrayContaining(parameters.map(({ name }) => name)));
  expect(problemsWith(requestBody, sent), body).toEqual([]);
}
