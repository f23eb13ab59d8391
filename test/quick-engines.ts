import { once } from "node:events";
import { Agent, request } from "node:http";
import { json } from "node:stream/consumers";
import { setImmediate as nextTurn } from "node:timers/promises";
import { SQSClient } from "@aws-sdk/client-sqs";
import { DynamoDBDocumentClientCommand } from "@aws-sdk/lib-dynamodb";
import { dynamoClient, sqsClient } from "../lib/aws/clients.js";
import { serveAwsJson } from "../lib/local/aws-json.js";
import { openStore } from "../lib/local/dynamo/dynalite.js";
import * as dynamoServer from "../lib/local/dynamo/server.js";
import { startEngines } from "../lib/local/engines.js";
import { createQueuePair, ensureTable } from "../lib/local/resources.js";
import { directSend, sdkError } from "./direct-send.js";
import { cacheParsers } from "./simulation/parse-cache.js";

// Signing, middleware and sockets cost twice as much as the product and the engines together. So a client goes round the
// SDK until a test gives it middleware, such as a fault. With THROUGH_SDK=1 none does, and `.ci/run` tries both ways.

const { THROUGH_SDK } = process.env;
if (!THROUGH_SDK) cacheParsers();

function tableWire(operations) {
  return async (operation, input) => {
    // As over a socket, other work gets its turn, and the engine edits a copy of its own.
    await nextTurn();
    try {
      return await operations[operation](JSON.parse(JSON.stringify(input)));
    } catch (error) {
      throw error.body ? sdkError(error) : error;
    }
  };
}

function queueWire(url, agent) {
  return async (operation, input) => {
    const headers = { "content-type": "application/x-amz-json-1.0", "x-amz-target": `AmazonSQS.${operation}` };
    const [response] = await once(
      request(url, { method: "POST", headers, agent }).end(JSON.stringify(input)),
      "response",
    );
    const body = await json(response);
    if (response.statusCode !== 200) throw sdkError({ message: body.message, body });
    return body;
  };
}

function goRound(client, wire, canGoRound) {
  const [stack, direct] = [client.middlewareStack, directSend(wire)];
  const [send, add] = [client.send.bind(client), stack.add];
  let hasMiddleware = false;
  stack.add = (...middleware) => {
    hasMiddleware = true;
    add(...middleware);
  };
  client.send = (command, options) =>
    hasMiddleware || options?.abortSignal || !canGoRound(command) ? send(command, options) : direct(command);
  return client;
}

/** The engines, with a `shortcut(client)` for each client of theirs. */
export async function startQuickEngines() {
  const engines = await startEngines();
  if (THROUGH_SDK) return { ...engines, shortcut() {} };

  const { operations } = dynamoServer.engineOn(await openStore(undefined));
  const listener = await serveAwsJson(operations);
  const { dynamo, sqs } = engines.connections;
  const connections = { ...engines.connections, dynamo: { ...dynamo, endpoint: listener.url } };
  const agent = new Agent({ keepAlive: true });
  const shortcut = (client) =>
    client instanceof SQSClient
      ? goRound(client, queueWire(sqs.endpoint, agent), () => true)
      : goRound(client, tableWire(operations), (command) => command instanceof DynamoDBDocumentClientCommand);
  const [tables, queues] = [dynamoClient(connections.dynamo), sqsClient(sqs)].map(shortcut);
  return {
    connections,
    shortcut,
    createTable: (name) => ensureTable({ client: tables, name }),
    createQueue: (name, definition) => createQueuePair(queues, name, definition),
    async close() {
      for (const each of [tables, queues, agent]) each.destroy();
      await Promise.all([listener.close(), engines.close()]);
    },
  };
}
