import type * as v from "valibot";
import { listRows, newestRows, type RowFilter } from "../../outbox/list.js";
import { dismissRow, resendRow } from "../../outbox/resend.js";
import { hasErasedData, type OutboxRow, type RowState, readRow } from "../../outbox/rows.js";
import { disableTarget, enableTarget, isDisabled, listDisabled } from "../../outbox/switches.js";
import { type Target as Receiver, targetId } from "../../outbox/targets.js";
import { paced, Tally } from "../bulk.js";
import { type Change, change, type Outcome, those } from "../change.js";
import { RATES } from "../choices.js";
import type { NextStep, OperatorContext } from "../context.js";
import { ids, rate, receiver, rowFilter } from "../inputs.js";
import { recordChange, selectionText } from "../journal.js";
import { counted, grouped } from "../phrases.js";
import { Refusal } from "../refusal.js";
import { deployedRules } from "../rules.js";
import { countLane } from "./queues.js";

/** The dispatcher moves these on by itself. */
const UNDER_WAY: readonly RowState[] = ["pending", "sending", "retrying"];
const UNFINISHED: readonly RowState[] = ["failed", "held", "paused", ...UNDER_WAY];

export async function findRow({ table }: OperatorContext, id: string): Promise<OutboxRow> {
  const row = await readRow(table, id);
  if (row) return row;
  throw new Refusal("not_found", `No outbox row has the id ${id}. A sent row expires with its event.`);
}

/** One at a time, however many ids are pasted. */
async function* findRows(context: OperatorContext, ids: readonly string[]): AsyncGenerator<OutboxRow> {
  for (const id of ids) yield findRow(context, id);
}

/** Newest first. With no states given, those that are unfinished. */
export function searchRows(
  { outbox }: OperatorContext,
  { states = UNFINISHED, limit, ...receiver }: RowFilter & { readonly limit: number },
): Promise<{ rows: OutboxRow[]; more: boolean }> {
  return newestRows(outbox, { states, ...receiver }, limit);
}

/** Such a job may have acted, and its provider may have forgotten the key. Each needs a look of its own. */
function mayActTwice({ kind, state }: OutboxRow): boolean {
  return kind === "job" && (state === "held" || state === "sent" || state === "dismissed");
}

type RowAction = "resend" | "dismiss";

/** Why the row must be left alone, if that is plain before trying. */
function obstacleTo(action: RowAction, row: OutboxRow, isChosenById: boolean): string | undefined {
  const { state } = row;
  if (action === "dismiss") return state === "failed" || state === "held" ? undefined : "neither failed nor held";
  if (hasErasedData(row)) return "with erased data";
  if (!isChosenById && mayActTwice(row)) return "that could act twice, to be resent only by id";
  return state === "sending" ? "being sent" : undefined;
}

/** A row as the plan saw it. The apply leaves it alone if it is no longer in that state. */
type Chosen = Pick<OutboxRow, "id" | "state" | "revision" | "kind" | "target"> & { readonly obstacle?: string };

/** Counts the changed rows by the state that they were in, and the rest by their obstacle. */
async function outcomeOf(
  { table }: OperatorContext,
  action: RowAction,
  verb: string,
  rows: readonly Chosen[],
): Promise<Outcome> {
  const [before, refused] = [new Tally(), new Tally()];
  for (const { state, obstacle } of rows) (obstacle ? refused : before).add(obstacle ?? state);
  const resent = rows.filter(({ obstacle }) => action === "resend" && !obstacle);
  const switchedOff: Receiver[] = [];
  for await (const each of listDisabled(table))
    if (resent.some((row) => targetId(row) === targetId(each))) switchedOff.push(each);
  const paused = resent.filter((row) => switchedOff.some((each) => targetId(each) === targetId(row))).length;
  return {
    headline: `${verb} ${counted(before.total, "row")}${before.total > 0 ? ` (before: ${before})` : ""}.`,
    notes: those(
      paused > 0 && `${paused} of them will not be sent while the receiver is disabled.`,
      refused.total > 0 && `Left alone: ${refused}.`,
    ),
    next: switchedOff.map(enableStep),
    data: { changed: before.total, before, refused, paused },
    ending: refused.total > 0 && "problems",
  };
}

const ROW_CHOICE = { ids, ...rowFilter, rate: rate(RATES.usual) };

function changeOfRows(
  action: RowAction,
  [would, did, label]: readonly [string, string, string],
): Change<v.InferInput<v.ObjectSchema<typeof ROW_CHOICE, undefined>>> {
  return change(ROW_CHOICE, async (context, input, report) => {
    const { outbox } = context;
    const { ids, state: states, kind, target } = input;
    const [isById, filter] = [ids.length > 0, { states, kind, target }];
    if (isById ? target !== undefined : states === undefined) {
      throw new Refusal("usage", "Give either the rows' ids or a filter with a state, such as failed.");
    }
    const [found, risky] = [new Map<string, Chosen>(), new Set<string>()];
    for await (const row of isById ? findRows(context, ids) : listRows(outbox, filter)) {
      // With ids, a state makes the command safe to repeat: a job that has run since is left alone.
      const hasMovedOn = isById && states !== undefined && !states.includes(row.state);
      const obstacle = hasMovedOn ? `now ${row.state}` : obstacleTo(action, row, isById);
      if (action === "resend" && !obstacle && mayActTwice(row)) risky.add(row.target);
      const { id, state, revision } = row;
      found.set(id, { id, state, revision, kind: row.kind, target: row.target, obstacle });
      report(`Found ${found.size}`);
    }
    const rows = [...found.values()];
    const open = rows.filter(({ obstacle }) => !obstacle);
    return {
      ...(await outcomeOf(context, action, would, rows)),
      tone: action === "dismiss" || risky.size > 0 ? "bad" : "plain",
      warnings: [...risky].map(
        (name) => `${name} may have acted already, and forgotten the key. Look it up there first.`,
      ),
      // A long list of rows that are under way would never hold still.
      basis: Object.fromEntries(
        open.flatMap(({ id, state, revision }) => (UNDER_WAY.includes(state) ? [] : [[id, revision]])),
      ),
      label: open.length > 0 ? `${label} ${counted(open.length, "row")}` : undefined,
      async apply(tell) {
        await recordChange(context, { action: `outbox ${action}`, detail: selectionText(isById ? ids : filter) });
        const ended = rows.filter(({ obstacle }) => obstacle);
        for await (const row of paced(open, input.rate, did, tell)) {
          const changing = action === "resend" ? resendRow(outbox, row.id, [row.state]) : dismissRow(outbox, row.id);
          ended.push((await changing).result === "done" ? row : { ...row, obstacle: "changed meanwhile" });
        }
        return outcomeOf(context, action, did, ended);
      },
    };
  });
}

export const resend = changeOfRows("resend", ["Would queue", "Queued", "Resend"]);
export const dismissRows = changeOfRows("dismiss", ["Would dismiss", "Dismissed", "Dismiss"]);

export function enableStep({ kind, target }: Receiver): NextStep {
  return { action: "enable", kind, target, why: `${target} is disabled:` };
}

const nameOf = ({ kind, target }: Receiver): string => `${kind === "job" ? "job" : "destination"} ${target}`;

export const disable = change(receiver, async (context, receiver) => {
  // A mistyped name would be disabled without complaint, while the real one went on being called.
  const isUnused = (await listRows(context.outbox, receiver).next()).done;
  if (isUnused && !(await deployedRules(context)).receivers.includes(targetId(receiver))) {
    throw new Refusal("not_found", `The deployed configuration has no ${nameOf(receiver)}, and no row is for it.`);
  }
  const shared = { notes: ["Its rows wait, and use no attempts."], data: { ...receiver, disabled: true } };
  return {
    ...shared,
    headline: `Would send nothing to the ${nameOf(receiver)} until it is enabled.`,
    tone: "bad",
    basis: { isDisabled: await isDisabled(context.table, receiver) },
    label: "Pause",
    async apply() {
      await recordChange(context, { action: "outbox disable", detail: `${receiver.kind} ${receiver.target}` });
      await disableTarget(context.outbox, receiver);
      const next = [{ action: "enable", ...receiver, why: "To go on:" } as const];
      return { ...shared, headline: `Disabled the ${nameOf(receiver)}.`, next };
    },
  };
});

export const enable = change(receiver, async (context, receiver) => {
  const { table, outbox } = context;
  const { kind, target } = receiver;
  const waiting = await countLane(outbox, "outbox-paused", (row) => row.kind === kind && row.target === target);
  const isOff = await isDisabled(table, receiver);
  const what = `send every row that waits for it by then: ${grouped(waiting)} now, and any that come meanwhile`;
  return {
    headline: isOff ? `Would enable the ${nameOf(receiver)}, and ${what}.` : `No ${nameOf(receiver)} is disabled.`,
    data: {},
    basis: { isOff },
    label: isOff ? "Resume" : undefined,
    async apply() {
      await recordChange(context, { action: "outbox enable", detail: `${kind} ${target}` });
      const [wasDisabled, queued] = [await isDisabled(table, receiver), await enableTarget(outbox, receiver)];
      const done = `Enabled the ${nameOf(receiver)}, and queued ${counted(queued, "row")}.`;
      const data = { ...receiver, disabled: false, wasDisabled, queued };
      return { headline: wasDisabled ? done : `No ${nameOf(receiver)} was disabled.`, data };
    },
  };
});
