import type { Queue } from "../aws/queue.js";
import type { Settings } from "../config/types.js";
import type { Planner } from "../handlers/plan.js";
import type { Inbox } from "../inbox/context.js";
import type { CallStripe } from "../stripe/client.js";

/** What it takes to apply events. */
export interface Worker extends Inbox, Planner {
  readonly settings: Settings;
  readonly outboxQueue: Queue;
  /** Nothing while no API key is set. */
  stripe(): Promise<CallStripe | undefined>;
}
