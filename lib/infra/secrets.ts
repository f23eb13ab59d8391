import { RemovalPolicy, Stack } from "aws-cdk-lib";
import type { Grant, IGrantable } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import { type CfnSecret, type ISecret, Secret } from "aws-cdk-lib/aws-secretsmanager";
import type { Construct } from "constructs";
import type { Mode } from "../config/types.js";
import type { SecretName } from "../deployment/secrets.js";
import { allow } from "./permissions.js";

export type Secrets = Readonly<Record<SecretName, ISecret>>;

export function createSecrets(scope: Construct, mode: Mode, encryptionKey: IKey | undefined): Secrets {
  // CloudFormation deletes a secret at once, with no window for recovery, and Stripe shows a key only once.
  const removalPolicy = mode === "live" ? RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE : RemovalPolicy.DESTROY;
  // Never change these: CloudFormation would generate a new value in every deployment, and lock its app out.
  const generateSecretString = { passwordLength: 48, excludePunctuation: true };
  const generated = (id: string, description: string): Secret =>
    new Secret(scope, id, { description, encryptionKey, removalPolicy, generateSecretString });
  // The operator fills it in. The template gives it no value, so no deploy can overwrite one.
  const empty = (id: string, description: string): Secret => {
    const secret = generated(id, description);
    (secret.node.defaultChild as CfnSecret).generateSecretString = undefined;
    return secret;
  };
  return {
    webhook: empty("WebhookSecret", "Stripe webhook signing secrets, comma-separated"),
    "stripe-key": empty("StripeKey", "A restricted Stripe API key"),
    "api-token": generated("ApiToken", "Bearer tokens of the paidonce API, comma-separated"),
    "read-token": generated("ReadToken", "Bearer tokens that may only read, comma-separated"),
    "spend-token": generated("SpendToken", "Bearer tokens that may also spend, comma-separated"),
    // Its 48 letters and digits are valid base64, as Standard Webhooks asks.
    notify: generated("NotifySecret", "Secrets that sign notifications, comma-separated"),
  };
}

/** CDK's `grantRead` names the reader in the key's policy, which makes a cycle if the reader is in a later stack. */
export function grantReadSecret(grantee: IGrantable, secret: ISecret): Grant {
  const { secretArn, encryptionKey } = secret;
  const read = allow(grantee, "secretsmanager", ["GetSecretValue", "DescribeSecret"], secretArn);
  if (!encryptionKey) return read;
  const conditions = { StringEquals: { "kms:ViaService": `secretsmanager.${Stack.of(secret).region}.amazonaws.com` } };
  return read.combine(allow(grantee, "kms", ["Decrypt"], encryptionKey.keyArn, conditions));
}
