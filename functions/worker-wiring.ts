import type { Worker } from "../lib/apply/context.js";
import { environment } from "../lib/aws/environment.js";
import type { Mode } from "../lib/config/types.js";
import { stripeFor } from "../lib/stripe/client.js";
import { settings } from "./settings.js";
import { inboxWith, queueAt, secretAt } from "./wiring.js";

export function stripeFromEnvironment(mode: Mode): Worker["stripe"] {
  return stripeFor(secretAt("PAIDONCE_STRIPE_KEY_ID"), {
    mode,
    callsPerSecond: Number(environment("PAIDONCE_STRIPE_CALLS_PER_SECOND")),
    base: process.env.STRIPE_API_BASE,
  });
}

export function workerFromEnvironment(): Worker {
  const stripe = stripeFromEnvironment(settings.mode);
  const tableNames = new Map(Object.entries<string>(JSON.parse(environment("PAIDONCE_USER_TABLES"))));
  return { ...inboxWith(settings), stripe, tableNames, outboxQueue: queueAt("PAIDONCE_OUTBOX_QUEUE_URL") };
}
