import { convertToAttr } from "@aws-sdk/util-dynamodb";
import type { Write } from "../aws/transaction.js";
import type { AccountChange, Handover, NewBonus, Notice } from "../billing/changes.js";
import type { Change, CreditEffect, Effect, EntitlementEffect, JobEffect, WriteEffect } from "../config/handlers.js";
import type { Settings } from "../config/types.js";
import { claimKey, type LedgerEntry } from "../ledger/entries.js";
import { grantIdOf, handlerKey, noticeKey } from "../ledger/keys.js";
import { newRow, type OutboxRow, rowWrite } from "../outbox/rows.js";
import type { ItemChange } from "./item-changes.js";
import { handedBonusKey } from "./keys.js";
import { HandlerError, runHandler } from "./run.js";

/** Keeps a row, with the answers to all its attempts, far inside DynamoDB's 400 KB. */
const MAX_JOB_DATA_BYTES = 64 * 1024;
/** Keeps the expression inside DynamoDB's 4 KB. */
const MAX_ATTRIBUTES_UPDATED = 250;

/** What it takes to turn effects into writes. */
export interface Planner {
  readonly settings: Settings;
  /** The real names of the configuration's `tables`. */
  readonly tableNames: ReadonlyMap<string, string>;
  now(): number;
}

/** Something that a commit does beside the billing rules' own changes, unless its key is used. */
export interface Planned {
  readonly key: string;
  readonly writes: readonly Write[];
  readonly entry?: LedgerEntry;
  readonly bonus?: NewBonus;
  readonly gift?: AccountChange;
  readonly row?: OutboxRow;
  readonly change?: ItemChange;
}

/** What a handler was called for. */
export interface Occasion {
  readonly type: string;
  readonly eventId?: string;
  readonly objectId?: string;
  readonly account?: string;
  readonly purchaseId?: string;
}

export async function planHandler(planner: Planner, occasion: Occasion, input: unknown): Promise<Planned[]> {
  const effects = await runHandler(planner.settings, occasion.type, input);
  // A share of a small price can round to nothing. That is no entry, and so it uses no key.
  return effects.map((effect) => plan(planner, occasion, effect)).filter(({ entry }) => entry?.amount !== 0);
}

/** The handler's effects and the notifications of one change. */
export async function planNotice(planner: Planner, notice: Notice, eventId: string | undefined): Promise<Planned[]> {
  const { type, data } = notice;
  const purchaseId = "purchaseId" in data ? data.purchaseId : undefined;
  const objectId = purchaseId ?? ("subscriptionId" in data ? data.subscriptionId : null) ?? undefined;
  const occasion = { type, eventId, objectId, purchaseId, account: data.account ?? undefined };
  const now = planner.now();
  const notifications = planNotifications(planner.settings, notice, now, occasion);
  return [...notifications, ...(await planHandler(planner, occasion, changeOf(notice, now)))];
}

/** The bonuses of a purchase's new owner. What else its handler does has been done once, and is not repeated. */
export async function planHandover(
  planner: Planner,
  { paid, bonuses }: Handover,
  eventId?: string,
): Promise<Planned[]> {
  const { type, data } = paid;
  const [purchaseId, account] = [data.purchaseId, `${data.account}`];
  const occasion = { type, eventId, objectId: purchaseId, purchaseId, account };
  const effects = await runHandler(planner.settings, type, changeOf(paid, planner.now()));
  return effects.flatMap((effect) => {
    if (effect.type !== "entitlement" && (effect.type !== "credit" || effect.amount === 0)) return [];
    const own = handlerKey(effect.key);
    // This purchase used the key for another owner, who now loses that bonus.
    const isHanded = bonuses.some(({ id, buyer = account }) => id === grantIdOf(own) && buyer !== account);
    return plan(planner, occasion, effect, isHanded ? handedBonusKey(effect.key, account) : own);
  });
}

function changeOf({ type, data }: Notice, now: number): Change {
  return { type, timestamp: new Date(now).toISOString(), data } as Change;
}

/** A row for each destination that takes the notice's type. */
export function planNotifications(
  settings: Settings,
  notice: Notice,
  now: number,
  { objectId, eventId }: Pick<Occasion, "objectId" | "eventId"> = {},
): Planned[] {
  const { type } = notice;
  return [...settings.notify]
    .filter(([, { types }]) => types.includes(type))
    .map(([target]): Planned => {
      const key = noticeKey(target, notice);
      const task = {
        key,
        kind: "notification",
        target,
        type,
        body: JSON.stringify(changeOf(notice, now)),
        objectId,
        eventId,
      } as const;
      // The record remembers that the change was told, so the row needs no key that outlives it.
      const row = newRow(settings, task, now);
      return { key, row, writes: [rowWrite(row)] };
    });
}

function plan(planner: Planner, occasion: Occasion, effect: Effect, key = handlerKey(effect.key)): Planned {
  const refuse = (problem: string): never => {
    throw new HandlerError(
      `The ${occasion.type} handler returned ${/^[eu]/.test(effect.type) ? "an" : "a"} ${effect.type} effect ${problem}.`,
    );
  };
  if (effect.type === "credit") return { key, writes: [], ...planCredit(planner, occasion, key, effect, refuse) };
  const claim = claimKey(key, planner.now(), { eventId: occasion.eventId });
  if (effect.type === "entitlement") return { key, writes: [claim], gift: planGift(occasion, effect, refuse) };
  const planned =
    effect.type === "job" ? planJob(planner, occasion, key, effect, refuse) : planWrite(planner, effect, refuse);
  return { ...planned, key, writes: [claim, ...planned.writes] };
}

type Refuse = (problem: string) => never;

function accountOf(occasion: Occasion, effect: CreditEffect | EntitlementEffect, refuse: Refuse): string {
  return effect.account ?? occasion.account ?? refuse("with no `account`, and none is known here");
}

function planGift(occasion: Occasion, effect: EntitlementEffect, refuse: Refuse): AccountChange {
  const gift = { name: effect.name, until: effect.until ? +new Date(effect.until) : undefined };
  return { account: accountOf(occasion, effect, refuse), change: { gift } };
}

function planCredit(
  { settings: { units } }: Planner,
  occasion: Occasion,
  key: string,
  effect: CreditEffect,
  refuse: Refuse,
): Pick<Planned, "entry" | "bonus"> {
  const { type, eventId, purchaseId } = occasion;
  const { unit, amount, reason = "bonus", tiedToPurchase } = effect;
  // The API could neither spend such credits nor adjust them away.
  if (units && !units.includes(unit)) refuse(`of the unit ${JSON.stringify(unit)}, which is not in \`units\``);
  const account = accountOf(occasion, effect, refuse);
  const [id, expiresAt] = [grantIdOf(key), effect.expiresAt ? +new Date(effect.expiresAt) : undefined];
  if (expiresAt !== undefined && amount < 0) refuse("with `expiresAt`, which is for a positive amount");
  const grant = { id, purchaseId, unit, amount, source: "free", expiresAt, isFirst: true } as const;
  const entry = { key, account, unit, amount, reason, purchaseId, eventId, grants: amount > 0 ? [grant] : undefined };
  if (type !== "purchase.paid" || purchaseId === undefined || amount < 0) {
    if (tiedToPurchase) refuse("with `tiedToPurchase`, which is for a positive amount in a purchase.paid handler");
    return { entry };
  }
  const bonus = { id, purchaseId, account, unit, granted: amount, expiresAt };
  if (tiedToPurchase) return { entry, bonus };
  // One that is given once to each buyer stays with them, since they could never earn it again.
  const isBuyers = !effect.key.includes(purchaseId) && effect.key.includes(occasion.account ?? "");
  return isBuyers ? { entry } : { entry, bonus: { ...bonus, isUntied: true } };
}

function planJob(
  planner: Planner,
  occasion: Occasion,
  key: string,
  effect: JobEffect,
  refuse: Refuse,
): Omit<Planned, "key"> {
  const { settings, now } = planner;
  const { type, objectId, eventId } = occasion;
  if (!settings.jobs.has(effect.job))
    refuse(`for ${JSON.stringify(effect.job)}, which is not in the configuration's \`jobs\``);
  let body: string;
  try {
    body = JSON.stringify(effect.data) ?? "null";
  } catch {
    return refuse("whose `data` JSON cannot hold");
  }
  if (Buffer.byteLength(body) > MAX_JOB_DATA_BYTES) refuse(`whose \`data\` is over ${MAX_JOB_DATA_BYTES} bytes`);
  const row = newRow(settings, { key, kind: "job", target: effect.job, type, body, objectId, eventId }, now());
  return { row, writes: [rowWrite(row)] };
}

function planWrite({ settings, tableNames }: Planner, effect: WriteEffect, refuse: Refuse): Omit<Planned, "key"> {
  const [table, tableName] = [settings.tables.get(effect.table), tableNames.get(effect.table)];
  if (!table || !tableName)
    return refuse(`for ${JSON.stringify(effect.table)}, which is not in the configuration's \`tables\``);
  const { type, item } = effect;
  const key = [table.partitionKey, table.sortKey ?? []].flat().map(({ name, type }): [string, unknown] => {
    return typeof item[name] === type && item[name] !== ""
      ? [name, item[name]]
      : refuse(`that lacks the table's key ${name}, a ${type}`);
  });
  const set = new Map(
    type === "delete" ? [] : Object.entries(item).filter(([name]) => !key.some(([part]) => part === name)),
  );
  const add = new Map(Object.entries(effect.add ?? {}));
  const count = set.size + add.size;
  if (type === "update" && count === 0) refuse("that changes nothing");
  if (type === "update" && count > MAX_ATTRIBUTES_UPDATED) {
    refuse(`that changes ${count} attributes. The most is ${MAX_ATTRIBUTES_UPDATED}; a put has no such limit`);
  }
  if ([...add.keys()].some((name) => Object.hasOwn(item, name))) refuse("that both sets an attribute and adds to it");
  try {
    for (const [, value] of [...key, ...set, ...add]) convertToAttr(value ?? null, { removeUndefinedValues: true });
  } catch {
    // The SDK's own message would quote the value.
    refuse("with a value that DynamoDB cannot store, such as a Date or NaN");
  }
  return { writes: [], change: { tableName, key: Object.fromEntries(key), type, set, add } };
}

/** Of two effects with one key, the first counts. */
export function withoutRepeats(planned: readonly Planned[]): Planned[] {
  return planned.filter(({ key }, position) => planned.findIndex((other) => other.key === key) === position);
}
