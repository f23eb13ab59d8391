import { realTime } from "../aws/clock.js";
import type { Secret } from "../aws/secrets.js";
import { errorFields } from "../aws/telemetry.js";
import { RequestError } from "../config/request-error.js";
import { accept } from "../inbox/accept.js";
import type { Inbox } from "../inbox/context.js";
import { type Envelope, NotAnEventError, parseEnvelope } from "../stripe/envelope.js";
import { signatureProblem } from "../stripe/signature.js";
import { labelsOf } from "../stripe/subject.js";
import type { SourceCheck } from "../sweeper/source-addresses.js";
import { bodyOf, type HttpRequest, type HttpResponse, json, refusal, unavailable } from "./http.js";

export const MAX_EVENT_BYTES = 1024 * 1024;

export interface Ingest extends Inbox {
  readonly signingSecrets: Secret;
  /** Absent where senders are not checked. */
  readonly mayDeliver?: SourceCheck;
}

/** Answers 200 only once the event is stored and queued. Stripe retries on anything else. */
export async function receiveWebhook(ingest: Ingest, request: HttpRequest): Promise<HttpResponse> {
  const { telemetry, settings, now } = ingest;
  const startedAt = now();
  // As API Gateway saw it. X-Forwarded-For holds whatever the sender wrote.
  const { sourceIp } = request.requestContext.http;
  let envelope: Envelope | undefined;
  const about = (): Record<string, unknown> => ({
    ...(envelope && {
      eventId: envelope.id,
      type: envelope.type,
      objectId: envelope.objectId,
      created: envelope.createdSeconds,
    }),
    ...(envelope && labelsOf(envelope, settings.metadataKeys)),
    endpoint: `${request.requestContext.domainName}${request.rawPath}`,
    requestId: request.requestContext.requestId,
    durationMs: now() - startedAt,
  });

  try {
    if (ingest.mayDeliver && !(await ingest.mayDeliver(sourceIp))) {
      // A good signature means a leaked secret or an outdated list. The alarm hears of that, and the sender does not.
      envelope = await verified(ingest, request).catch(() => undefined);
      throw new RequestError("unlisted_sender", "The request did not come from one of Stripe's webhook addresses.");
    }
    envelope = await verified(ingest, request);
    if (envelope.livemode && settings.mode === "test") {
      throw new RequestError("wrong_mode", "This is a live event, and this deployment is in test mode.");
    }
    const acceptance = await accept(ingest, envelope);
    telemetry.log("info", "delivery", { status: 200, ...acceptance, ...about() });
    telemetry.measure({ Deliveries: 1, Duplicates: acceptance.result === "duplicate" ? 1 : undefined });
    return json(200, { id: envelope.id, result: acceptance.result });
  } catch (error) {
    const answer = error instanceof RequestError ? error : unavailable();
    const { status, code } = answer;
    const failed = status >= 500;
    const signedButUnlisted = status === 403 && envelope !== undefined;
    telemetry.log(failed ? "error" : "warn", "delivery", {
      status,
      result: failed ? "failed" : "refused",
      code,
      ...(signedButUnlisted && { sourceIp }),
      ...about(),
      ...errorFields(error),
    });
    const refused = signedButUnlisted ? "UnlistedSenders" : code === "bad_signature" ? "BadSignatures" : "Refusals";
    telemetry.measure({ [failed ? "DeliveryFailures" : refused]: 1 });
    return refusal(answer);
  }
}

/** The signature is checked on the bytes as they came, before anything parses them. */
async function verified(ingest: Ingest, request: HttpRequest): Promise<Envelope> {
  const body = bodyOf(request, MAX_EVENT_BYTES);
  // A placeholder or a stray word would be a secret that anyone could guess.
  const secrets = (await ingest.signingSecrets()).filter((secret) => /^whsec_./.test(secret));
  if (secrets.length === 0) {
    const message = "No signing secret is set yet. Store the endpoint's, which starts with whsec_.";
    throw new RequestError("no_secret", message);
  }
  const problem = signatureProblem(body, request.headers["stripe-signature"], secrets, realTime(ingest));
  if (problem) throw new RequestError("bad_signature", problem);
  try {
    return parseEnvelope(body);
  } catch (error) {
    throw error instanceof NotAnEventError ? new RequestError("not_an_event", error.message) : error;
  }
}
