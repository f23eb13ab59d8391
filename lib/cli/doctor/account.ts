import { GetAccountSettingsCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { CLIENT_LIMITS } from "../../aws/clients.js";
import type { CliContext } from "../connect.js";
import { ok, problem, type Result, warning } from "../results.js";

/** One run of ingest and one of the API. */
const LEAST_ROOM = 2;
/** A sale sends several events at once, and the account's other functions draw on the same quota. */
const AMPLE_ROOM = 20;

export async function checkQuota({ place }: CliContext): Promise<Result> {
  const client = new LambdaClient({ ...CLIENT_LIMITS, ...place.connections.dynamo });
  const { AccountLimit } = await client.send(new GetAccountSettingsCommand());
  const unreserved = AccountLimit?.UnreservedConcurrentExecutions ?? 0;
  const { workers = 0 } = place;
  const room = Math.max(0, unreserved - workers);
  const detail =
    `The account may run ${unreserved} functions at once that have no reservation. ` +
    `This deployment's workers can take ${workers}, which leaves ${room} for ingest, the API and all else.`;
  if (room >= AMPLE_ROOM) return ok(detail);
  const raise = 'ask for more "Concurrent executions" of AWS Lambda in Service Quotas';
  if (room >= LEAST_ROOM) return warning(detail, raise);
  return problem(detail, `${raise}, or lower maxConcurrency and maxDispatchers`);
}

export function checkProtection({ place, mode }: CliContext): Result[] {
  if (mode !== "live" || place.isProtected !== false) return [];
  return [warning("This live stack can be deleted by one command.", "give it terminationProtection: true, and deploy")];
}
