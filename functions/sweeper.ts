import middy from "@middy/core";
import { RestoredTableError } from "../lib/aws/deployment.js";
import { sweepErasures } from "../lib/operations/correct/erase/background.js";
import { storeRules } from "../lib/sweeper/deployed-rules.js";
import type { LastSweep } from "../lib/sweeper/last-sweep.js";
import { type Sweeper, sweepPass } from "../lib/sweeper/pass.js";
import { settings } from "./settings.js";
import { addressListUrl, inboxWith, pinnedMode, queueAt } from "./wiring.js";
import { stripeFromEnvironment } from "./worker-wiring.js";

const sweeper: Sweeper = {
  ...inboxWith(settings),
  outboxQueue: queueAt("PAIDONCE_OUTBOX_QUEUE_URL"),
  stripe: stripeFromEnvironment(settings.mode),
  addressListUrl: addressListUrl(),
};

export const handler = middy<unknown, LastSweep>()
  .use(pinnedMode(sweeper))
  // `repost` checks a closed table against the deployed rules, which its backup may lack.
  .onError(async ({ error }) => {
    if (error instanceof RestoredTableError) await storeRules(sweeper.table, settings);
  })
  .handler((_, context) => sweepPass(sweeper, () => context.getRemainingTimeInMillis(), sweepErasures));
