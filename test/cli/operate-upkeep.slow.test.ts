import { describe, expect, it, onTestFinished, vi } from "vitest";
import { updateOf } from "../../lib/aws/expression.js";
import { updateItem } from "../../lib/aws/table.js";
import { readEvent, unpacked } from "../../lib/inbox/event-item.js";
import { totalsKey } from "../../lib/ledger/keys.js";
import { postRequest } from "../../lib/ledger/requests.js";
import { plan, sale } from "../stories/cast.js";
import { pack, until, useShop } from "./operate-shop.js";

const shop = useShop();

describe("outbox", () => {
  it("lists, resends and dismisses rows that have failed", async () => {
    await shop.play(...[40, 41].map((n) => pack(n, "oli", { order_id: `bounce_${n}` }).completed));
    const [first, second] = [await shop.rowOf("pi_40", "failed"), await shop.rowOf("pi_41", "failed")];
    expect((await shop.json("outbox", "list")).rows.map(({ id }) => id)).toEqual([second.id, first.id]);
    expect((await shop.run("outbox", "show", first.id)).stdout).toMatch(/bounce_40[\s\S]*FinalFailure, No mailbox\./);
    expect((await shop.json("show", "pi_40")).next[0].command).toContain(`outbox resend ${first.id}`);
    await shop.refuses(2, "Give either", "outbox", "resend", "--job", "mail");

    expect(await shop.json("outbox", "resend", "--state", "failed", "--dry-run")).toMatchObject({ changed: 2 });
    expect(await shop.json("outbox", "dismiss", second.id)).toMatchObject({ changed: 1 });
    expect(await shop.json("outbox", "resend", "--state", "failed", "--job", "mail")).toMatchObject({ changed: 1 });
    expect((await shop.rowOf("pi_40", "sent")).attempts).toHaveLength(2);
    expect(await shop.run("outbox", "dismiss", first.id)).toMatchObject({ code: 4 });
    await shop.rowOf("pi_41", "dismissed");
    expect(await shop.run("outbox", "resend", "--state", "sent,dismissed", "--json")).toMatchObject({
      code: 4,
      json: { changed: 0, refused: { "that could act twice, to be resent only by id": 2 } },
    });
    expect(await shop.json("outbox", "resend", second.id)).toMatchObject({ changed: 1 });
  });

  it("holds a disabled job's rows until it is enabled", async () => {
    await shop.refuses(3, "has no job mial", "outbox", "disable", "--job", "mial");
    await shop.run("outbox", "disable", "--job", "mail");
    await shop.play(pack(42, "oli", { order_id: "order_42" }).completed);
    const row = await shop.rowOf("pi_42", "paused");
    const { stdout } = await shop.run("outbox", "resend", row.id);
    expect(stdout).toMatch(
      /^Queued 1 row \(before: 1 paused\).\n1 of them will not be sent while.*outbox enable --job mail/s,
    );
    await shop.rowOf("pi_42", "paused");
    const { outbox, next } = await shop.json("status");
    expect(outbox).toMatchObject({ paused: 1, disabled: [{ kind: "job", target: "mail" }] });
    expect((await shop.follow(next.at(-1))).stdout).toContain("Enabled the job mail");
    await shop.rowOf("pi_42", "sent");
  });
});

describe("status", () => {
  it("points to a job that is still being retried", async () => {
    await shop.play(pack(43, "oli", { order_id: "down_43" }).completed);
    const row = await shop.rowOf("pi_43", "retrying");
    const { code, json } = await shop.run("status", "--json");
    expect([code, json.outbox.failing]).toEqual([0, 1]);
    expect((await shop.follow(json.next[0])).stdout).toContain(row.id);
  });

  it("needs a person once the sweeper has been silent for a quarter of an hour", async () => {
    await until(async () => expect((await shop.json("status")).lastSweep).toMatchObject({ overdue: false }));
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 20 * 60_000 });
    onTestFinished(() => vi.useRealTimers());
    expect(await shop.run("status")).toMatchObject({ code: 4, stdout: expect.stringMatching(/Last sweep.*overdue/) });
  });
});

describe("erase", () => {
  const isWhole = async ({ id }) => unpacked(await readEvent(shop.context.table, id)).object !== undefined;

  it("takes an account's purchases whole, and nobody else's", async () => {
    const theirs = sale({ n: 50, session: { metadata: { sku: "pack-100", account_id: "ida", order_id: "order_50" } } });
    const other = pack(51, "ivy").completed;
    await shop.play(theirs.succeeded, theirs.completed, other);
    const row = await shop.rowOf("pi_50", "sent");
    const erased = { events: { erased: 2 }, rows: { erased: 1 } };
    expect(await shop.json("erase", "--account", "ida", "--dry-run")).toMatchObject(erased);
    expect(await shop.json("erase", "--account", "ida")).toMatchObject(erased);
    expect(await Promise.all([theirs.succeeded, theirs.completed, other].map(isWhole))).toEqual([false, false, true]);
    expect((await shop.run("outbox", "show", row.id)).stdout).not.toMatch(/private|order_50/);
    expect(await shop.json("outbox", "resend", row.id)).toMatchObject({
      changed: 0,
      refused: { "with erased data": 1 },
    });
    expect(await shop.deliver(theirs.completed)).toBe("duplicate");
    expect((await shop.json("show", "cs_50")).purchases).toMatchObject([{ granted: { points: 100 } }]);
  });

  it("reaches a subscriber's Session, though it names no account", async () => {
    const pro = plan("price_pro", { n: 57, metadata: {} });
    const events = [pro.month(0).signup(), pro.is(0, "created", "active", { metadata: { account_id: "una" } })];
    await shop.play(...events);
    await shop.run("erase", "--account", "una");
    expect(await Promise.all(events.map(isWhole))).toEqual([false, false]);
  });

  it("selects by id, object and time, and leaves what is unfinished", async () => {
    const [before, byId, byObject, byTime] = [52, 53, 54, 55].map((n) => pack(n, "ian").completed);
    const guest = sale({ n: 56, metadata: { sku: "pack-100" } }).completed;
    await shop.play(before, byId, byObject);
    const since = `${Date.now()}`;
    await shop.play(byTime, guest);
    await shop.refuses(2, "Give either", "erase");
    await shop.refuses(3, "Nothing was erased", "erase", before.id, "pi_52");
    await shop.refuses(3, "paidonce show ian@example.org", "erase", "--account", "ian@example.org");
    await shop.run("erase", byId.id);
    await shop.run("erase", "--object", "pi_54");
    expect(await shop.run("erase", "--since", since, "--json")).toMatchObject({
      code: 4,
      json: { unfinished: [guest.id] },
    });
    expect(await Promise.all([before, byId, byObject, byTime, guest].map(isWhole))).toEqual([
      true,
      false,
      false,
      false,
      true,
    ]);
  });
});

describe("audit", () => {
  it("raises nothing under live traffic", async () => {
    let [n, running] = [100, true];
    const repeat = async (step) => {
      while (running) await step(n++);
    };
    const spend = { kind: "spend", account: "hot", unit: "points", amount: -1, reason: "spend" };
    const traffic = [
      ...["pack-100", "ebook"].map((sku) =>
        repeat((id) => shop.play(pack(id, "hot", { sku }).completed, pack(id).refund(9, id % 2 ? 1000 : 300))),
      ),
      repeat((id) => postRequest(shop.context.table, { ...spend, idempotencyKey: `${id}` }, Date.now())),
    ];
    const seen = new Set();
    while (seen.size < 3) {
      const { code, json } = await shop.run("audit", "--json");
      expect([code, json.problems]).toEqual([0, []]);
      seen.add(json.records);
    }
    running = false;
    await Promise.all(traffic);
  }, 120_000);

  it("finds a balance that was tampered with", async () => {
    await shop.play(pack(60, "tam").completed);
    await updateItem(shop.context.table, updateOf(totalsKey("tam"), { add: { "balance:points": 900 } }));
    const { code, stdout } = await shop.run("audit");
    expect(code).toBe(4);
    expect(stdout).toMatch(/: 1 problem\.[\s\S]*tam +- +the balance is 1000 points, and its entries add up to 100/);
  });
});
