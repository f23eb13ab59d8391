import { createServer, type IncomingMessage } from "node:http";
import { type Listener, listen, readBody } from "./loopback.js";

const MAX_REQUEST_BYTES = 16 * 1024 * 1024;

export type Input = Record<string, unknown>;
export type Operation = (input: Input) => Promise<object>;

/** An error that goes to the client as it is. dynalite's errors have this shape too. */
export interface Refusal extends Error {
  readonly statusCode: number;
  readonly body: { readonly __type: string; readonly message?: string };
}

export function refusal(type: string, message: string, fields: object = {}): Refusal {
  return Object.assign(new Error(message), { statusCode: 400, body: { __type: type, message, ...fields } });
}

export function isRefusal(error: unknown): error is Refusal {
  return error instanceof Error && "statusCode" in error && "body" in error;
}

/** Serves AWS's JSON protocol, which DynamoDB and Secrets Manager both speak. */
export function serveAwsJson(operations: Readonly<Record<string, Operation>>): Promise<Listener> {
  const byName = new Map(Object.entries(operations));
  const perform = async (request: IncomingMessage): Promise<object> => {
    const body = await readBody(request, MAX_REQUEST_BYTES);
    const name = String(request.headers["x-amz-target"]).split(".")[1] ?? "";
    const operation = byName.get(name);
    if (!operation) throw refusal("UnknownOperationException", `The local engine has no operation "${name}".`);
    if (!body) throw refusal("ValidationException", `A request holds at most ${MAX_REQUEST_BYTES} bytes.`);
    return operation(JSON.parse(body.toString()));
  };
  const failure = (error: unknown): Pick<Refusal, "statusCode" | "body"> =>
    isRefusal(error) ? error : { statusCode: 500, body: { __type: "InternalServerError", message: String(error) } };
  const server = createServer(async (request, response) => {
    const { statusCode, body } = await perform(request).then((body) => ({ statusCode: 200, body }), failure);
    response.writeHead(statusCode, { "content-type": "application/x-amz-json-1.0" }).end(JSON.stringify(body));
  });
  return listen(server);
}
