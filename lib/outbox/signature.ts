import { Webhook } from "standardwebhooks";
import { fault } from "../aws/telemetry.js";

export function signersFor(secrets: readonly string[]): Webhook[] {
  if (secrets.length === 0) throw fault("NotifySecretError", "The notify secret has no value.");
  return secrets.map((secret, position) => {
    try {
      return new Webhook(secret);
    } catch {
      throw fault(
        "NotifySecretError",
        `Value ${position + 1} of the notify secret is not base64, with or without whsec_ before it. ` +
          "`openssl rand -base64 32` makes one.",
      );
    }
  });
}

/** Standard Webhooks' headers, with a signature for each secret, so that a receiver may hold any one of them. */
export function signedHeaders(
  secrets: readonly string[],
  id: string,
  body: string,
  at: number,
): Record<string, string> {
  const signatures = signersFor(secrets).map((signer) => signer.sign(id, new Date(at), body));
  return {
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(at / 1000)),
    "webhook-signature": signatures.join(" "),
  };
}
