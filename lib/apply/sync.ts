import type { CallStripe } from "../stripe/client.js";
import type { ObjectKind } from "../stripe/facts.js";
import { readNow } from "../stripe/read-now.js";
import { countsOf } from "./attempt-report.js";
import { type Applied, applyFacts } from "./commit.js";
import type { Worker } from "./context.js";

/** Reads an object from Stripe and applies it now, by the same readers and the same commit as its events. */
export async function syncObject(
  worker: Worker,
  stripe: CallStripe,
  kind: ObjectKind,
  id: string,
  vet?: (object: object) => object,
): Promise<Applied & { readonly object: object }> {
  const { object, facts } = await readNow(stripe, kind, id, worker.settings.metadataKeys, worker.now(), vet);
  const applied = await applyFacts(worker, { facts, knownSinceMs: worker.now() });
  worker.telemetry.measure(countsOf(applied));
  return { ...applied, object };
}
