import middy from "@middy/core";
import type { SQSBatchResponse, SQSEvent } from "aws-lambda";
import { consume } from "../lib/apply/consume.js";
import { pinnedMode } from "./wiring.js";
import { workerFromEnvironment } from "./worker-wiring.js";

const worker = workerFromEnvironment();

export const handler = middy<SQSEvent, SQSBatchResponse>()
  .use(pinnedMode(worker))
  .handler(({ Records }, context) => consume(worker, Records, () => context.getRemainingTimeInMillis()));
