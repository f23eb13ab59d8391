import { serialize } from "node:v8";
import { whileClaimed } from "../../../aws/deployment.js";
import { transact, type Write } from "../../../aws/transaction.js";
import { pacer } from "../../bulk.js";
import type { Report } from "../../context.js";
import { grouped } from "../../phrases.js";
import { itemsAt, placeOf } from "./differences.js";
import { demandTurn } from "./guards.js";
import { withoutStrayExpiry } from "./kinds.js";
import type { Copying } from "./plan.js";

const MAX_STEPS = 25;
/** A transaction holds 4 MB, and text can take twice the room there. */
const MAX_BYTES = 1_500_000;

/** One transaction at a time: each checks the run's claim, so two at once would conflict. */
export async function copy(
  { tables, steps }: Copying,
  run: string,
  { rate, signal }: { readonly rate: number; readonly signal?: AbortSignal },
  report: Report,
): Promise<void> {
  const size = Math.min(MAX_STEPS, Math.ceil(rate));
  const turn = pacer(rate / size);
  for (let done = 0; done < steps.length && !signal?.aborted; ) {
    await turn();
    const next = steps.slice(done, done + size);
    const [old, writes] = [await itemsAt(tables.old, next), [] as Write[]];
    let bytes = 0;
    for (const { becomes, ...Key } of next) {
      const Item = becomes === "old" ? old.get(placeOf(Key)) : becomes;
      if (Item === "nothing") writes.push({ Delete: { Key } });
      // One that has expired since the comparison is left out.
      else if (Item) writes.push({ Put: { Item: withoutStrayExpiry(Item) } });
      done++;
      bytes += serialize(Item).length;
      if (bytes > MAX_BYTES) break;
    }
    demandTurn((await transact(tables.restored, [whileClaimed(run), ...writes])).length === 0);
    report(`Wrote ${grouped(done)} items`, done / steps.length);
  }
}
