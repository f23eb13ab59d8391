import { join } from "node:path";
import { ChangeMessageVisibilityCommand } from "@aws-sdk/client-sqs";
import { dynamoClient, secretsClient, sqsClient } from "../../lib/aws/clients.js";
import { LOCAL_REGION, startEngines } from "../../lib/local/engines.js";
import { receiveBatch, settleBatch } from "../../lib/local/event-source.js";
import { hostFunction } from "../../lib/local/function-host.js";
import { startGateway } from "../../lib/local/gateway.js";
import { STRIPE_ADDRESS_LIST_URL } from "../../lib/stripe/addresses.js";
import { STRIPE_ADDRESSES } from "./outside.js";
import { startRecorder } from "./permissions.js";
import { createResources } from "./template.js";

/** Runs `handler` of the code in `folder`. It can connect to the servers at `urls`, and to nothing else. */
export function hostCode({ name, folder, handler, timeoutSeconds, variables, urls, onLine }) {
  const REHEARSAL_HOSTS = urls.map((url) => new URL(url).host).join();
  const env = { ...variables, LAMBDA_TASK_ROOT: folder, _HANDLER: handler, REHEARSAL_HOSTS };
  return hostFunction({ name, file: join(import.meta.dirname, "runtime.mjs"), timeoutSeconds, env, onLine });
}

/** The template's variables, and those that Lambda adds. Only where AWS and Stripe are is changed. */
function variablesOf({ Environment, Role }, aws, outside) {
  const moved = (value) => (value === STRIPE_ADDRESS_LIST_URL ? `${outside.url}/addresses` : value);
  return {
    ...Object.fromEntries(Object.entries(Environment.Variables).map(([name, value]) => [name, moved(value)])),
    AWS_REGION: LOCAL_REGION,
    AWS_ACCESS_KEY_ID: Role,
    AWS_SECRET_ACCESS_KEY: "local",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
    AWS_ENDPOINT_URL: aws.url,
    STRIPE_API_BASE: outside.url,
  };
}

/** The events that API Gateway sends, to the function that the template's route and integration name. */
function serveRoutes({ all }, invoke, sender) {
  return startGateway(0, (_, event) => {
    const { Target } = all("AWS::ApiGatewayV2::Route").find(({ RouteKey }) => RouteKey === event.routeKey);
    const integration = all("AWS::ApiGatewayV2::Integration").find(({ id }) => Target === `integrations/${id}`);
    if (integration.PayloadFormatVersion !== event.version) throw new Error("The template asks for another format.");
    event.requestContext.http.sourceIp = sender();
    return invoke(integration.IntegrationUri, event);
  });
}

/** Lambda polls a queue with the role of the function that it feeds. */
function eventSources({ all, made }, aws) {
  return all("AWS::Lambda::EventSourceMapping").map((mapping) => {
    const { Role } = all("AWS::Lambda::Function").find(({ id }) => id === mapping.FunctionName);
    const credentials = { accessKeyId: Role, secretAccessKey: "local" };
    const client = sqsClient({ endpoint: aws.url, region: LOCAL_REGION, credentials });
    const { Ref: url } = [...made.values()].find(({ Arn }) => Arn === mapping.EventSourceArn);
    return { ...mapping, queue: { client, url } };
  });
}

function scheduledEvent(rule, now) {
  const about = { version: "0", id: crypto.randomUUID(), account: "000000000000", region: LOCAL_REGION };
  const time = new Date(now).toISOString();
  return { ...about, source: "aws.events", "detail-type": "Scheduled Event", time, resources: [rule.id], detail: {} };
}

/** The stack in `folder`, on the embedded engines. Nothing runs until a step is asked for. */
export async function deploy(template, folder, outside) {
  const engines = await startEngines();
  const { connections } = engines;
  const clients = {
    dynamo: dynamoClient(connections.dynamo),
    sqs: sqsClient(connections.sqs),
    secrets: secretsClient(connections.secrets),
  };
  const [stack, aws] = await Promise.all([createResources(template, clients), startRecorder(connections)]);
  const [hosts, lines, hidden] = [new Map(), [], []];
  for (const lambda of stack.all("AWS::Lambda::Function")) {
    const host = await hostCode({
      name: lambda.id,
      folder: join(folder, `asset.${lambda.Code.S3Key.replace(/\.zip$/, "")}`),
      handler: lambda.Handler,
      timeoutSeconds: lambda.Timeout,
      variables: variablesOf(lambda, aws, outside),
      urls: [aws.url, outside.url],
      onLine: (line) => lines.push(line),
    });
    hosts.set(lambda.id, host);
  }

  let aheadMs = 0;
  const invoke = (id, event) => hosts.get(id).invoke({ event, aheadMs });
  const gateway = await serveRoutes(stack, invoke, () => deployment.senderAddress);
  const sources = eventSources(stack, aws);

  async function poll({ queue, BatchSize, FunctionName, FunctionResponseTypes }) {
    const Records = await receiveBatch(queue, { batchSize: BatchSize });
    if (Records.length === 0) return false;
    const response = await invoke(FunctionName, { Records });
    await settleBatch(queue, Records, FunctionResponseTypes?.includes("ReportBatchItemFailures") ? response : {});
    if (response.batchItemFailures.length > 0) hidden.push(...Records.map((record) => ({ queue, record })));
    return true;
  }

  const deployment = {
    stack,
    clients,
    connections,
    /** Everything that the functions wrote to their logs. */
    lines,
    needed: aws.needed,
    url: gateway.url,
    senderAddress: STRIPE_ADDRESSES[0],
    invoke,
    now: () => Date.now() + aheadMs,
    /** The value of one of the stack's outputs. */
    output: (key) => stack.made.get(template.Outputs[key].Value.Ref).Ref,
    /** Runs both queues until they are empty. */
    async drain() {
      while ((await Promise.all(sources.map(poll))).includes(true));
    },
    /** Moves the functions' clock, and shows again the messages that they put off. */
    async advance(ms) {
      aheadMs += ms;
      const show = ({ queue, record }) =>
        clients.sqs.send(
          new ChangeMessageVisibilityCommand({
            QueueUrl: queue.url,
            ReceiptHandle: record.receiptHandle,
            VisibilityTimeout: 0,
          }),
        );
      // One that has come back since has another receipt.
      await Promise.allSettled(hidden.splice(0).map(show));
    },
    async runSchedules() {
      for (const rule of stack.all("AWS::Events::Rule")) {
        for (const { Arn } of rule.Targets) await invoke(Arn, scheduledEvent(rule, deployment.now()));
      }
    },
    async close() {
      await Promise.all([gateway, ...hosts.values()].map((each) => each.close()));
      await aws.close();
      await engines.close();
    },
  };
  return deployment;
}
