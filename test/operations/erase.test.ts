import { describe, expect, it } from "vitest";
import { unpacked } from "../../lib/inbox/event-item.js";
import { replay } from "../../lib/inbox/interventions.js";
import { erasedIn, eraseItem } from "../../lib/operations/correct/erase/item.js";
import { resendRow } from "../../lib/outbox/resend.js";
import { hasErasedData } from "../../lib/outbox/rows.js";
import { intercept } from "../faults.js";
import { useOutboxWorlds } from "../outbox/outbox-world.js";
import { status } from "../outbox/receiver.js";
import { PACK, sale } from "../stories/cast.js";
import { useWorlds } from "../world.js";

const [newWorld, newOutboxWorld] = [useWorlds(), useOutboxWorlds()];
const ADDRESS = "buyer@example.com";
const textOf = (item) => JSON.stringify([unpacked(item).body, { ...item, payload: undefined }]);

const eraseEvent = (table, id, mode) => eraseItem(table, { kind: "events", id }, mode);
const eraseRow = (table, id) => eraseItem(table, { kind: "rows", id });

describe("erasing an event", () => {
  it("removes its object and its failures' text, and keeps what stops a repeat", async () => {
    let calls = 0;
    const failOnce = () => {
      if (calls++ === 0) throw new Error(`No mailbox for ${ADDRESS}.`);
    };
    const world = await newWorld({ config: { handlers: { "purchase.paid": failOnce } } });
    const { completed } = sale({ metadata: PACK });
    await world.play(completed);
    const before = await world.row(completed);
    expect(JSON.stringify(before.failures)).toContain(ADDRESS);

    expect(await eraseEvent(world.table, completed.id, "try")).toBe("erased");
    expect(await world.row(completed)).toEqual(before);
    expect(await eraseEvent(world.table, completed.id)).toBe("erased");
    const after = await world.row(completed);
    expect(textOf(after)).not.toContain(ADDRESS);
    expect(after).toEqual({ ...before, payload: after.payload, failures: after.failures, erased: true });
    expect(after.failures).toMatchObject([{ errorClass: "HandlerError", attempt: 1 }]);
    expect(unpacked(after)).toMatchObject({ id: completed.id, objectId: "cs_1", object: undefined });
    expect(await eraseEvent(world.table, completed.id)).toBe("clean");

    await world.play(completed);
    expect(textOf(await world.row(completed))).not.toContain(ADDRESS);
    expect((await world.account("ann")).balances).toEqual({ points: 100 });
  });

  it("leaves an unfinished event able to finish, and makes no item of an unknown id", async () => {
    const world = await newWorld();
    const [guest, queued] = [sale({ n: 1, metadata: { sku: "pack-100" } }), sale({ n: 2, metadata: PACK })];
    await world.play(guest.completed);
    await world.deliver(queued.completed);
    expect(await eraseEvent(world.table, guest.completed.id)).toBe("unfinished");
    expect(await eraseEvent(world.table, queued.completed.id)).toBe("unfinished");
    expect(await eraseEvent(world.table, "evt_none")).toBe("unknown");
    await world.drain();
    expect((await world.account("ann")).balances).toEqual({ points: 100 });
    expect(await world.items("event#")).toHaveLength(2);
  });

  it("gives way to a replay that begins between its read and its write", async () => {
    const world = await newWorld();
    const { completed } = sale({ metadata: PACK });
    await world.play(completed);
    const race = intercept(world.app.table.client, "UpdateItem", (send) =>
      replay({ ...world.app, table: world.table }, completed.id).then(send),
    );
    expect(await eraseEvent(world.app.table, completed.id)).toBe("unfinished");
    expect(race.hits).toBe(1);
    await world.drain();
    expect(await world.row(completed)).toMatchObject({ state: "processed", outcome: "unchanged" });
  });
});

describe("erasing an outbox row", () => {
  it("removes a finished job's data and answers, and the job cannot run without them", async () => {
    const world = await newOutboxWorld({ job: {}, answer: status(200, `Sent to ${ADDRESS}`) });
    await world.sell();
    const { id } = await world.only();
    expect(await eraseRow(world.table, id)).toBe("unfinished");
    await world.send();
    expect(JSON.stringify(await world.only())).toMatch(/buyer@.*user_1|user_1.*buyer@/);

    expect(await eraseRow(world.table, id)).toBe("erased");
    const row = await world.only();
    expect(JSON.stringify(row)).not.toMatch(/buyer@|user_1/);
    expect(row).toMatchObject({ state: "sent", attempts: [{ outcome: "succeeded" }] });
    expect(hasErasedData(row)).toBe(true);
    expect(await eraseRow(world.table, id)).toBe("clean");

    expect((await resendRow(world.app, id)).result).toBe("refused");
    expect([await world.only(), await world.take()]).toEqual([row, []]);
  });

  it("stops a resend that has read the job before its data was erased", async () => {
    const world = await newOutboxWorld({ job: {} });
    await world.sell();
    await world.send();
    const { id } = await world.only();
    const race = intercept(world.app.table.client, "UpdateItem", (send) => eraseRow(world.table, id).then(send));
    expect((await resendRow(world.app, id, ["sent"])).result).toBe("refused");
    expect([race.hits, (await world.only()).state, await world.take()]).toEqual([1, "sent", []]);
  });

  it("keeps a notification's body, so that it can be sent again", async () => {
    const world = await newOutboxWorld({ answer: status(200, ADDRESS) });
    await world.sell();
    await world.send();
    const { id } = await world.only();
    expect(erasedIn(await world.only())).toBeUndefined();
    expect(await eraseRow(world.table, id)).toBe("erased");
    expect(erasedIn(await world.only())).toEqual({ kind: "rows", id });
    expect(JSON.stringify(await world.only())).not.toContain(ADDRESS);
    await resendRow(world.app, id);
    await world.send();
    expect(world.seen[1].body).toBe(world.seen[0].body);
  });
});
