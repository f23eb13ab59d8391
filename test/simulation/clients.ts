import { DynamoDBDocumentClient } from "@aws-sdk/lib-dynamodb";
import { CLIENT_LIMITS, dynamoClient, sqsClient } from "../../lib/aws/clients.js";
import { directSend } from "../direct-send.js";

// Two ways from the product's commands to a `wire(operation, json)`. The SDK's middleware costs several times what the
// rest of a call does, so most runs go round it, and tests require that both ways agree.

/** The SDK's own clients, with only the socket and the pause between tries replaced. */
export function sdkClients(wire) {
  const requestHandler = {
    async handle({ headers, body }) {
      const respond = (statusCode, json) => ({
        response: { statusCode, headers: {}, body: Buffer.from(JSON.stringify(json)) },
      });
      try {
        const input = JSON.parse(typeof body === "string" ? body : new TextDecoder().decode(body));
        return respond(200, await wire(headers["x-amz-target"].split(".")[1], input));
      } catch (error) {
        if (error.name === "TimeoutError" || error.name === "ConnectionLost") throw error;
        return respond(400, {
          __type: error.name,
          message: error.message,
          CancellationReasons: error.CancellationReasons,
        });
      }
    },
  };
  const token = (count) => ({ getRetryCount: () => count, getRetryDelay: () => 0 });
  const retryStrategy = {
    acquireInitialRetryToken: async () => token(0),
    async refreshRetryTokenForRetry(last, { errorType }) {
      const tries = last.getRetryCount() + 1;
      if (tries >= CLIENT_LIMITS.maxAttempts || !["TRANSIENT", "THROTTLING"].includes(errorType))
        throw new Error("No retry.");
      return token(tries);
    },
    recordSuccess() {},
  };
  const connection = {
    requestHandler,
    retryStrategy,
    md5: false,
    region: "us-east-1",
    endpoint: "http://127.0.0.1",
    credentials: { accessKeyId: "x", secretAccessKey: "x" },
  };
  return { dynamo: dynamoClient(connection), sqs: sqsClient(connection) };
}

/** Stand-ins that have only `send`. */
export function directClients(wire) {
  const send = directSend(wire);
  // The SDK's paginators take only its own class.
  return { dynamo: Object.assign(Object.create(DynamoDBDocumentClient.prototype), { send }), sqs: { send } };
}
