import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import postgres from "postgres";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import { signedHeaders } from "../../lib/outbox/signature.js";
import { runnerClient } from "../../lib/testing/runner-client.js";
import { sale } from "../stories/cast.js";
import { freePort, startPostgres } from "./server.js";

// docs/orders.md, followed as its reader does. Only the ports are changed, and the package is this checkout's source.

const ROOT = join(import.meta.dirname, "../..");
const GUIDE = readFileSync(join(ROOT, "docs/orders.md"), "utf8");
const blocks = [...GUIDE.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, code]) => code);
const variable = (name) => new RegExp(`${name}=(\\S+)`).exec(GUIDE)[1];
const until = (check) => vi.waitFor(check, { timeout: 50_000, interval: 50 });
const WEBHOOK_SECRET = "whsec_forTheGuide";

mkdirSync(join(ROOT, ".paidonce"), { recursive: true });
const folder = mkdtempSync(join(ROOT, ".paidonce", "orders-"));
const ports = {};
const running = new Set();
let database, db, env, app, runner, paidonce;

const moved = (text) => text.replace(/(?<=0\.1:|listen\()(3000|4242)/g, (port) => ports[port] ?? port);
const block = (text) => moved(blocks.find((code) => code.includes(text)));
const sh = async (script) => (await promisify(execFile)("sh", ["-ec", script], { cwd: folder, env })).stdout;

async function start(script, ready) {
  const child = spawn("sh", ["-ec", script], { cwd: folder, env, detached: true });
  const started = {
    output: "",
    closed: once(child, "close").then(() => running.delete(started)),
    stop: (signal) => process.kill(-child.pid, signal) && started.closed,
  };
  running.add(started);
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (started.output += text));
  await until(() => expect(started.output).toMatch(ready));
  return started;
}

const startApp = async (script = ". ./env.sh && node server.mjs") => (app = await start(script, /listening/));

beforeAll(async () => {
  database = await startPostgres();
  const inherited = Object.entries(process.env).filter(([name]) => !/^(STRIPE_|PAIDONCE_|PG)/.test(name));
  const source = { NODE_OPTIONS: "--import tsx", TSX_TSCONFIG_PATH: join(ROOT, "tsconfig.json") };
  env = { ...Object.fromEntries(inherited), ...database.env, ...source, NO_COLOR: "1", no_proxy: "127.0.0.1" };
  env.STRIPE_WEBHOOK_SECRET = WEBHOOK_SECRET;
  ports[3000] = await freePort();
  for (const code of blocks) {
    const name = /^(?:\/\/|#) (\S+\.\w+)\n/.exec(code)?.[1];
    if (name) writeFileSync(join(folder, name), moved(code));
  }
  await startApp(block("createdb"));
  const dev = block("--fake-stripe").replace("npx paidonce", `node '${ROOT}/bin/paidonce.ts'`);
  runner = await start(`${dev.trim()} --port 0`, /fake Stripe is at/);
  const [, url, port] = /ready at (\S+:(\d+))/.exec(runner.output);
  ports[4242] = port;
  paidonce = await runnerClient({ url, webhookSecret: WEBHOOK_SECRET, apiToken: variable("PAIDONCE_API_TOKEN") });

  const { PGHOST: host, PGPORT, PGUSER: user } = database.env;
  db = postgres({ host, port: Number(PGPORT), user, database: variable("PGDATABASE") });
  // The guide's update could run twice and look the same. So each run is counted, in its transaction, and it waits at
  // its end and at its commit while a test holds the lock 1 or 2.
  await db.unsafe(`
    create table runs (at timestamptz default now());
    create function counted() returns trigger language plpgsql as
      $$ begin insert into runs default values; perform pg_advisory_xact_lock_shared(1); return null; end $$;
    create trigger counted after update on orders for each statement execute function counted();
    create function committing() returns trigger language plpgsql as
      $$ begin perform pg_advisory_xact_lock_shared(2); return null; end $$;
    create constraint trigger committing after insert on runs initially deferred for each row execute function committing()`);
});

afterAll(async () => {
  await Promise.all([...running].map((each) => each.stop("SIGINT")));
  await db?.end();
  await database?.stop();
  rmSync(folder, { recursive: true, force: true });
});

const statusOf = async (id) => (await db`select status from orders where id = ${id}`)[0].status;
const runs = async () => (await db`select from runs`).count;
const blocked = async () => (await db`select from pg_stat_activity where wait_event_type = 'Lock'`).count;
const sent = () => runner.output.match(/ sent /g)?.length ?? 0;

async function newOrder(id) {
  await db`insert into orders (id) values (${id})`;
  return { ...sale({ n: id, metadata: { order_id: id } }), runsBefore: await runs(), sentBefore: sent() };
}

/** Keeps the app's transactions at a lock while `act` runs. */
const holding = (lock, act) => db.begin((sql) => sql`select pg_advisory_xact_lock(${lock})`.then(act));

async function notify(id, data) {
  const body = JSON.stringify({ type: "purchase.paid", data });
  const headers = signedHeaders([variable("PAIDONCE_NOTIFY_SECRET")], id, body, Date.now());
  const response = await fetch(`http://127.0.0.1:${ports[3000]}/`, { method: "POST", headers, body });
  return `${response.status} ${await response.text()}`;
}

describe("the guide", () => {
  it("marks its order paid", async () => {
    const { url } = JSON.parse(await sh(block("/v1/checkouts")));
    expect(await statusOf("order_1")).toBe("pending");
    await fetch(url, { method: "POST" });
    await until(() => expect(sent()).toBe(1));
    const look = block("select id, status");
    expect(`# ${await sh(`. ./env.sh\n${look}`)}`).toBe(look.slice(look.indexOf("# ")));
    expect(await runs()).toBe(1);
  });

  it("follows a lapsed voucher, a card and a refund, though Stripe sends each twice", async () => {
    const voucher = await newOrder("life");
    const card = sale({ n: "card", time: 100, metadata: { order_id: "life" } });
    for (const [event, status] of [
      [voucher.ofSession("async_payment_failed", 50, { payment_status: "unpaid" }), "failed"],
      [card.succeeded, "paid"],
      [card.refund(9, 1000), "refunded"],
    ]) {
      await Promise.all([paidonce.post(event), paidonce.post({ ...event, id: `${event.id}twin` })]);
      await until(async () => expect(await statusOf("life")).toBe(status));
    }
    await until(() => expect(sent()).toBe(voucher.sentBefore + 3));
    expect(await runs()).toBe(voucher.runsBefore + 3);
  });

  it("runs once for deliveries at the same time and for repeats, and ignores one that was overtaken", async () => {
    const { runsBefore } = await newOrder("race");
    const refunded = () => notify("out_refund", { orderId: "race", status: "refunded", version: 2 });
    const { answers } = await holding(1, async () => {
      const answers = Promise.all(Array.from({ length: 8 }, refunded));
      await until(async () => expect(await blocked()).toBe(8));
      return { answers };
    });
    const all = [...(await answers), await refunded()];
    expect(all.toSorted()).toEqual([...Array(8).fill("200 Handled before."), "200 Handled."]);
    expect(await runs()).toBe(runsBefore + 1);
    expect(await notify("out_paid", { orderId: "race", status: "paid", version: 1 })).toBe("200 Handled.");
    expect(await statusOf("race")).toBe("refunded");
  });

  it.each([
    ["before", 1, "pending", 0],
    ["after", 2, "paid", 1],
  ])("runs once though the app is killed %s the commit", async (id, lock, statusAfterCrash, runsAfterCrash) => {
    const { succeeded, runsBefore, sentBefore } = await newOrder(id);
    await holding(lock, async () => {
      await paidonce.post(succeeded);
      await until(async () => expect(await blocked()).toBe(1));
      await app.stop("SIGKILL");
    });
    // The dead app's transaction ends, one way or the other, before it lets go of the order.
    await db`select from orders where id = ${id} for update`;
    expect([await statusOf(id), (await runs()) - runsBefore, sent()]).toEqual([
      statusAfterCrash,
      runsAfterCrash,
      sentBefore,
    ]);

    await startApp();
    const advance = `node '${ROOT}/bin/paidonce.ts' advance 1h --local --port ${ports[4242]}`;
    await sh(`. ./env.sh && ${advance}`);
    await until(() => expect(sent()).toBe(sentBefore + 1));
    expect([await statusOf(id), await runs()]).toEqual(["paid", runsBefore + 1]);
  });
});
