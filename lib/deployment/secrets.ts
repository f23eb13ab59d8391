/** Each secret's output, the variable that tells a function where it is, and the one that gives the runner its value. */
export const SECRETS = {
  webhook: { output: "WebhookSecretArn", variable: "PAIDONCE_WEBHOOK_SECRET_ID", local: "STRIPE_WEBHOOK_SECRET" },
  "stripe-key": { output: "StripeKeyArn", variable: "PAIDONCE_STRIPE_KEY_ID", local: "STRIPE_API_KEY" },
  "api-token": { output: "ApiTokenArn", variable: "PAIDONCE_API_TOKEN_ID", local: "PAIDONCE_API_TOKEN" },
  notify: { output: "NotifySecretArn", variable: "PAIDONCE_NOTIFY_SECRET_ID", local: "PAIDONCE_NOTIFY_SECRET" },
  "read-token": { output: "ReadTokenArn", variable: "PAIDONCE_READ_TOKEN_ID", local: "PAIDONCE_READ_TOKEN" },
  "spend-token": { output: "SpendTokenArn", variable: "PAIDONCE_SPEND_TOKEN_ID", local: "PAIDONCE_SPEND_TOKEN" },
} as const;

export type SecretName = keyof typeof SECRETS;
export const SECRET_NAMES = Object.keys(SECRETS) as SecretName[];

type Names = (typeof SECRETS)[SecretName];

/** A value for each secret, under one of its other names. */
export function secretsBy<Kind extends keyof Names, Value>(
  kind: Kind,
  valueFor: (name: SecretName) => Value,
): Record<Names[Kind], Value> {
  const entries = SECRET_NAMES.map((name) => [SECRETS[name][kind], valueFor(name)]);
  return Object.fromEntries(entries);
}
