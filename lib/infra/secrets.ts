import { RemovalPolicy, Stack } from "aws-cdk-lib";
import { Grant, type IGrantable } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import { type CfnSecret, type ISecret, Secret, type SecretProps } from "aws-cdk-lib/aws-secretsmanager";
import type { Construct } from "constructs";
import type { Mode } from "../config/types.js";
import { allow } from "./permissions.js";

export interface SecretOptions {
  readonly mode: Mode;
  readonly key: IKey | undefined;
}

/** CloudFormation deletes a secret at once, with no window for recovery, and Stripe shows a key only once. */
function propsOf(description: string, { mode, key }: SecretOptions): SecretProps {
  const removalPolicy = mode === "live" ? RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE : RemovalPolicy.DESTROY;
  return { description, encryptionKey: key, removalPolicy };
}

/** A secret that the operator fills in. The template gives it no value, so no deploy can overwrite one. */
export function emptySecret(scope: Construct, id: string, description: string, options: SecretOptions): ISecret {
  const secret = new Secret(scope, id, propsOf(description, options));
  // CDK generates a value unless it is given one.
  (secret.node.defaultChild as CfnSecret).generateSecretString = undefined;
  return secret;
}

export function generatedSecret(scope: Construct, id: string, description: string, options: SecretOptions): ISecret {
  return new Secret(scope, id, {
    ...propsOf(description, options),
    // Never change these: CloudFormation would generate a new value in every deployment, and lock its app out.
    generateSecretString: { passwordLength: 48, excludePunctuation: true },
  });
}

/** CDK's `grantRead` names the reader in the key's policy, which makes a cycle if the reader is in a later stack. */
export function grantReadSecret(grantee: IGrantable, secret: ISecret): Grant {
  const { secretArn, encryptionKey } = secret;
  const read = allow(grantee, "secretsmanager", ["GetSecretValue", "DescribeSecret"], secretArn);
  if (!encryptionKey) return read;
  const conditions = { StringEquals: { "kms:ViaService": `secretsmanager.${Stack.of(secret).region}.amazonaws.com` } };
  return read.combine(
    Grant.addToPrincipal({ grantee, actions: ["kms:Decrypt"], resourceArns: [encryptionKey.keyArn], conditions }),
  );
}
