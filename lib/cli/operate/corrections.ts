import { type Adjustment, planAdjustment, postAdjustment } from "../../operations/adjust.js";
import { type AssignOptions, planAssignment } from "../../operations/assign.js";
import { type EraseCounts, eraseData, erasureText } from "../../operations/erase.js";
import { iso, signed, timeText } from "../../operations/phrases.js";
import { requestAssignment } from "../../operations/requests.js";
import { connect } from "../connect.js";
import { type BulkFlags, type DeploymentFlags, type FilterFlags, rangeIn } from "../flags.js";
import { CliError, exitWith, printable, progress, report } from "../output.js";
import { accepted, reportWithSteps } from "./answers.js";
import { showRequest } from "./show.js";

type CorrectionFlags = DeploymentFlags & { readonly force?: boolean; readonly dryRun?: boolean };

export async function assign(id: string, flags: CorrectionFlags & AssignOptions): Promise<void> {
  const { account, sku } = flags;
  if (flags.quantity !== undefined && sku === undefined) throw new CliError("usage", "--quantity needs --sku.");
  if (account === undefined && sku === undefined) throw new CliError("usage", "Give --account, --sku or both.");
  const context = await connect(flags);
  const plan = accepted(context, await planAssignment(context, id, flags));
  if (!flags.dryRun) return showRequest(context, await requestAssignment(context.inbox, plan));
  const given = [account && `the account ${account}`, sku && `${plan.quantity} × ${sku}`].filter(Boolean).join(" and ");
  report(flags, { dryRun: true, ...plan }, () => [printable(`Would give the ${plan.kind} ${plan.id} ${given}.`)]);
}

export async function adjust(account: string, flags: CorrectionFlags & Omit<Adjustment, "account">): Promise<void> {
  const { unit, amount, key, reason } = flags;
  const adjustment = { account, unit, amount, key, reason };
  const context = await connect(flags);
  const plan = accepted(context, await planAdjustment(context, adjustment, flags.force));
  const change = `${signed(amount)} ${unit} for ${account}`;
  if (flags.dryRun) {
    const line = `Would post ${change}, unless the key is used. The balance would be ${plan.balance}.`;
    return report(flags, { dryRun: true, ...adjustment, ...plan }, () => [printable(line)]);
  }
  const { repeat, createdAt, balance } = accepted(context, await postAdjustment(context, adjustment));
  const done = repeat ? `This key posted ${change} at ${timeText(createdAt)}, so nothing changed` : `Posted ${change}`;
  const view = { ...adjustment, repeat, createdAt: iso(createdAt), balance };
  report(flags, view, () => [printable(`${done}. The balance is ${balance}.`)]);
}

export async function erase(ids: string[], flags: BulkFlags & FilterFlags & { account?: string }): Promise<void> {
  const { object: objectId, account, since, until, dryRun = false } = flags;
  if (ids.length > 0 === [objectId, account, since, until].some((flag) => flag !== undefined)) {
    throw new CliError("usage", "Give either ids, or --object, --account, --since or --until.");
  }
  const selection = { ids, account, objectId, ...rangeIn(flags) };
  const context = await connect(flags);
  const onProgress = (soFar: EraseCounts): void => progress(`Searching; ${erasureText(soFar, "erased")} so far`);
  const { next, ...result } = accepted(context, await eraseData(context, selection, { ...flags, onProgress }));
  const clean = result.events.of("clean") + result.rows.of("clean");
  const erased = `${dryRun ? "Would erase" : "Erased"} ${erasureText(result, "erased")}.`;
  reportWithSteps(context, { dryRun, ...result }, next, [clean ? `${erased} ${clean} had nothing to erase.` : erased]);
  if (result.unfinished.length > 0) exitWith("problems");
}
