import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { SendMessageCommand } from "@aws-sdk/client-sqs";
import { BatchWriteCommand } from "@aws-sdk/lib-dynamodb";
import { expect } from "vitest";
import { FORMAT } from "../../lib/aws/formats.js";
import { receiveBatch } from "../../lib/local/event-source.js";
import { audit } from "../../lib/operations/verify/audit/audit.js";
import { sweepPass } from "../../lib/sweeper/pass.js";
import { KEY, withDispatcher } from "../outbox/outbox-world.js";
import { startReceiver } from "../outbox/receiver.js";
import { useWorlds } from "../world.js";

// What a release wrote and answered. CONTRIBUTING.md says how it is made. Each file has a line for each:
//   table.jsonl      item, with a compressed payload as {"base64": "..."}
//   messages.jsonl   message on the event queue, its dead-letter queue or the outbox queue
//   traffic.jsonl    event or API call of the shop's ordinary business, with the answer to each call
//   checkouts.jsonl  checkout, with its answer and the Session that a stand-in for Stripe made
//   answers.jsonl    answer that the release gave about an account, its entries, a hold, a purchase or an event
//   later.jsonl      answer that it gave `at` a later time, with nothing done meanwhile; entries are only the new ones
// A few ids are random, so some lines differ each time that the files are made.

export function load(format, name) {
  const lines = readFileSync(new URL(`format-${format}/${name}.jsonl`, import.meta.url), "utf8")
    .trim()
    .split("\n");
  return lines.map((line) =>
    JSON.parse(line, (_, value) => (value?.base64 ? Buffer.from(value.base64, "base64") : value)),
  );
}

export function releaseOf(format, shopConfig) {
  const [ITEMS, MESSAGES, ANSWERS, CHECKOUTS, TRAFFIC] = ["table", "messages", "answers", "checkouts", "traffic"].map(
    (name) => load(format, name),
  );
  const frozen = (prefix) => ITEMS.filter(({ pk }) => pk.startsWith(prefix));
  const frozenEvent = (id) => TRAFFIC.find(({ event }) => event?.id === id).event;
  const FROZEN_AT = Math.max(...frozen("event#").map(({ receivedAt }) => receivedAt));
  return { shopConfig, ITEMS, MESSAGES, ANSWERS, CHECKOUTS, TRAFFIC, FROZEN_AT, frozen, frozenEvent };
}

const BATCH_SIZE = 25;

export async function putItems({ table }, items) {
  for (let start = 0; start < items.length; start += BATCH_SIZE) {
    const puts = items.slice(start, start + BATCH_SIZE).map((Item) => ({ PutRequest: { Item } }));
    await table.client.send(new BatchWriteCommand({ RequestItems: { [table.name]: puts } }));
  }
}

async function putMessages({ queue, deadLetters, outbox }, messages) {
  for (const message of messages) {
    const { client, url } = { events: queue, deadLetters, outbox: outbox.queue }[message.queue];
    const ids = { MessageGroupId: message.group, MessageDeduplicationId: randomUUID() };
    await client.send(new SendMessageCommand({ QueueUrl: url, MessageBody: message.body, ...ids }));
  }
}

/**
 * Today's code with the frozen shop's configuration, and its handler mended. `upgraded` starts on the frozen table, a
 * second after the release stopped, and with `messages` on its queues too. `empty` starts on nothing.
 * `world.at(time)` stops the clock.
 */
export function useShops(release) {
  const newWorld = useWorlds();

  async function empty(options) {
    const receiver = await startReceiver();
    const world = await newWorld({ ...options, config: release.shopConfig(receiver.url) });
    world.app.notifySecrets = async () => [`whsec_${KEY.toString("base64")}`];
    const at = (time) => Object.assign(world.app, { now: () => new Date(time).getTime() });
    return { ...withDispatcher(world, receiver), release, at };
  }

  async function upgraded({ messages = false, ...options } = {}) {
    const world = await empty(options);
    await putItems(world, release.ITEMS);
    if (messages) await putMessages(world, release.MESSAGES);
    world.advance(release.FROZEN_AT + 1000 - world.app.now());
    return world;
  }

  return { empty, upgraded };
}

/** The step that the changelog gives an app: ids go in the query. */
function withIdsInQuery(target) {
  const url = new URL(target, "http://localhost");
  const parts = url.pathname.split("/");
  const move = (position, field) => {
    if (parts[position] === "-") return;
    url.searchParams.set(field, decodeURIComponent(parts[position]));
    parts[position] = "-";
  };
  if (["accounts", "purchases"].includes(parts[2])) move(3, "id");
  return parts.join("/") + url.search;
}

/** Makes a recorded request again. */
export async function ask(world, request) {
  const { status, body } = await world.api(request.method, withIdsInQuery(request.path), request);
  return { status, body };
}

/** Months and expiries that are posted after the upgrade come grant by grant, and add up to what their lots would have. */
function inLots({ status, body }, stored) {
  if (!body.data?.[0]?.key) return { status, body };
  const sums = new Map();
  for (const entry of body.data) {
    const { key, purchaseId, amount, ...rest } = entry;
    const isNew = key.startsWith("account#") && !stored.has(key);
    const name = isNew ? JSON.stringify(rest) : key;
    sums.set(name, isNew ? { ...rest, amount: amount + (sums.get(name)?.amount ?? 0) } : entry);
  }
  return { status, body: { ...body, data: [...sums.values()] } };
}

/** An answer may gain fields, and advice may be reworded. Amounts by unit may gain nothing. */
export async function expectAnswers(world, answers) {
  expect(answers).not.toEqual([]);
  const stored = new Set((await world.items("entries#")).flatMap(({ key, v }) => (v < FORMAT ? key : [])));
  for (const { at, request, answer: recorded } of answers) {
    if (at) world.at(at);
    const answer = inLots(recorded, stored);
    const [today, which] = [inLots(await ask(world, request), stored), `${request.path} ${at ?? ""}`];
    const { advice, ...body } = answer.body;
    expect.soft(today, which).toMatchObject({ ...answer, body });
    expect.soft(Boolean(today.body.advice), which).toBe(Boolean(advice));
    for (const byUnit of ["balances", "held", "granted", "takenBack"].filter((field) => field in body))
      expect.soft(today.body[byUnit], which).toEqual(body[byUnit]);
  }
}

export async function pointsOf(world, ...accounts) {
  const answers = await Promise.all(accounts.map((account) => world.api("GET", `/v1/accounts/-?id=${account}`)));
  return answers.map(({ body }) => body.balances.points ?? 0);
}

/** All that has taken effect: every account as the app reads it, and the key of every entry and outbox row. */
export async function effectsIn(world) {
  const items = await world.items();
  const keys = (prefix) => items.flatMap(({ pk, key }) => (pk.startsWith(prefix) ? key : [])).sort();
  const ids = items.flatMap(({ pk, sk, account }) => (pk.startsWith("account#") && sk === "-" ? account : [])).sort();
  const answers = await Promise.all(ids.map((id) => world.api("GET", `/v1/accounts/-?id=${encodeURIComponent(id)}`)));
  const accounts = answers.map(({ body: { id, balances, entitlements } }) => ({ id, balances, entitlements }));
  return { accounts, entries: keys("entries#"), rows: keys("outbox#") };
}

export async function expectCleanAudit({ table, app, release }) {
  const [problems, counts] = [[], { accounts: 0, entries: 0, records: 0, busy: 0 }];
  for await (const problem of audit({ table, rules: app.settings, counts })) problems.push(problem);
  expect([problems, counts.busy]).toEqual([[], 0]);
  expect(counts.entries).toBeGreaterThanOrEqual(release.frozen("entries#").length);
}

/** Each release left a sale waiting for its sku. Once the catalog has that, no event is left unfinished. */
export async function expectRestFinished(world, catalog) {
  world.reconfigure({ catalog: { ...catalog, "pack-500": { credits: { points: 500 } } } });
  world.advance(60_000);
  await sweepPass(world.app);
  await world.drain();
  expect(await pointsOf(world, "waiting")).toEqual([500]);
  expect((await world.items("event#")).filter(({ state }) => state !== "processed")).toEqual([]);
  expect([await world.items("waiters#"), await receiveBatch(world.deadLetters)]).toEqual([[], []]);
  await expectCleanAudit(world);
}
