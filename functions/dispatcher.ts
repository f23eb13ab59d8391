import middy from "@middy/core";
import type { SQSBatchResponse, SQSEvent } from "aws-lambda";
import type { Dispatcher } from "../lib/outbox/context.js";
import { dispatch } from "../lib/outbox/dispatch.js";
import { settings } from "./settings.js";
import { baseWith, pinnedMode, queueAt, secretAt } from "./wiring.js";

const dispatcher: Dispatcher = {
  ...baseWith(settings),
  outboxQueue: queueAt("PAIDONCE_OUTBOX_QUEUE_URL"),
  notifySecrets: secretAt("PAIDONCE_NOTIFY_SECRET_ID"),
};

export const handler = middy<SQSEvent, SQSBatchResponse>()
  .use(pinnedMode(dispatcher))
  .handler(({ Records }, context) => dispatch(dispatcher, Records, () => context.getRemainingTimeInMillis()));
