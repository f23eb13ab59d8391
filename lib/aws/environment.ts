/** The variables through which the stack, or the local runner, tells a function where things are. None is secret. */
export type Variable =
  | "PAIDONCE_NAME"
  | "PAIDONCE_MODE"
  | "PAIDONCE_STAGE"
  | "PAIDONCE_TABLE"
  | "PAIDONCE_QUEUE_URL"
  | "PAIDONCE_OUTBOX_QUEUE_URL"
  | "PAIDONCE_USER_TABLES"
  | "PAIDONCE_INGEST_SETTINGS"
  | "PAIDONCE_ADDRESS_LIST_URL"
  | "PAIDONCE_WEBHOOK_SECRET_ID"
  | "PAIDONCE_STRIPE_KEY_ID"
  | "PAIDONCE_STRIPE_CALLS_PER_SECOND"
  | "PAIDONCE_NOTIFY_SECRET_ID"
  | "PAIDONCE_API_TOKEN_ID"
  | "PAIDONCE_READ_TOKEN_ID"
  | "PAIDONCE_SPEND_TOKEN_ID"
  | "PAIDONCE_API_AUTHORIZATION";

export function environment(name: Variable): string {
  const value = process.env[name];
  if (!value) throw new Error(`The variable ${name} is not set. The PaidOnce construct and \`paidonce dev\` set it.`);
  return value;
}
