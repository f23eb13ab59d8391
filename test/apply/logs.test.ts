import { describe, expect, it } from "vitest";
import { sweep } from "../../lib/sweeper/stalled-events.js";
import { failCalls } from "../faults.js";
import { COMMIT, MINUTE_MS, sale } from "../inbox/sale.js";
import { useWorlds } from "../world.js";

const newWorld = useWorlds();
const total = (world, metric) => world.metrics.reduce((sum, values) => sum + (values[metric] ?? 0), 0);
const ms = expect.any(Number);

describe("the log", () => {
  it("has one line for each delivery and each attempt", async () => {
    const [world, event] = [await newWorld(), sale({ metadata: { sku: "pack-100", order_id: "o-1" } })];
    await world.play(event, event);
    const ids = { eventId: event.id, type: event.type, objectId: event.data.object.id, orderId: "o-1", account: "ann" };
    const delivery = {
      ...ids,
      level: "info",
      message: "delivery",
      status: 200,
      endpoint: "127.0.0.1/webhook",
      durationMs: ms,
    };
    expect(world.logs).toMatchObject([
      { ...delivery, result: "accepted", state: "received", deliveries: 1 },
      { ...ids, message: "attempt", state: "processed", outcome: "applied", attempt: 1, ageMs: ms, durationMs: ms },
      { ...delivery, result: "duplicate", state: "processed", deliveries: 2 },
    ]);
    expect(["Deliveries", "Duplicates", "Processed", "Failures"].map((name) => total(world, name))).toEqual([
      2, 1, 1, 0,
    ]);
  });

  it("warns of a retry, and calls a death an error", async () => {
    const world = await newWorld();
    failCalls(world.app.table.client, COMMIT, { times: 3 });
    await world.play(sale());
    expect(world.logs.slice(1)).toMatchObject([
      { level: "warn", state: "retrying", attempt: 1, errorClass: "TimeoutError" },
      { level: "warn", state: "retrying", attempt: 2, errorClass: "TimeoutError" },
      { level: "error", state: "dead", attempt: 3, errorClass: "TimeoutError" },
    ]);
    expect(total(world, "Failures")).toBe(3);
  });

  it("holds nothing else of a payload, whatever becomes of the event, and nor does any item but its own", async () => {
    const world = await newWorld({ config: { indexShards: 1 } });
    const personal = { customer_details: { email: "PRIVATE@example.com", name: "PRIVATE" }, customer_email: "PRIVATE" };
    const metadata = { sku: "pack-100", note: "PRIVATE" };
    await world.play(
      sale({ ...personal, metadata }),
      sale({ ...personal, metadata, client_reference_id: null }),
      ...["amount_total", "payment_intent", "metadata", "created", "line_items"].map((field) =>
        sale({ ...personal, [field]: ["PRIVATE"] }),
      ),
    );
    failCalls(world.app.table.client, COMMIT, { times: 3, error: new SyntaxError('"PRIVATE" is not valid JSON') });
    await world.play(sale({ ...personal, metadata }));
    await world.deliver(sale(personal, { livemode: true }));
    await world.deliver(sale(personal, { created: "PRIVATE" }));
    world.advance(10 * MINUTE_MS);
    await sweep(world.app);

    expect(world.logs.map(({ state }) => state)).toEqual(expect.arrayContaining(["processed", "waiting", "dead"]));
    const items = (await world.items()).map(({ payload: _, ...rest }) => rest);
    expect(JSON.stringify([world.logs, world.metrics, items])).not.toMatch(/PRIVATE|whsec_|v1=/);
  });
});
