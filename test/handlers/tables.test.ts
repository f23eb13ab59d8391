import { describe, expect, test } from "vitest";
import { charge, refund, stripeEvent } from "../../lib/testing/stripe-events.js";
import { recordCalls } from "../faults.js";
import { all, order, orders, points, sale, useHandlerWorlds } from "./world.js";

const worldWith = useHandlerWorlds();

describe("writes to a table of the user's", () => {
  const put = (item) => ({ type: "put", item });
  const update = (item, add) => ({ type: "update", item, add });
  const remove = { type: "delete", item: {} };
  test.each([
    [
      "update, update",
      [update({ a: 1, b: 1 }, { n: 1 }), update({ b: 2, old: undefined }, { n: 2 })],
      { a: 1, b: 2, n: 13 },
    ],
    ["set, then add", [update({ n: 1 }), update({}, { n: 2 })], { old: true, n: 3 }],
    ["add, then set", [update({}, { n: 2 }), update({ n: 1 })], { old: true, n: 1 }],
    ["put, update", [put({ a: 1 }), update({ "b.c #d": 2 }, { n: 2 })], { a: 1, "b.c #d": 2, n: 2 }],
    ["update, put", [update({ a: 1 }), put({ b: 1 })], { b: 1 }],
    ["delete, update", [remove, update({}, { n: 2 })], { n: 2 }],
    ["put, delete", [put({ a: 1 }), remove], undefined],
  ])("%s of one item ends the same in one commit as in two", async (_, writes, expected) => {
    const effects = [put({ old: true, n: 10 }), ...writes].map((write, index) => ({
      ...write,
      key: `w${index}`,
      table: "orders",
      item: { ...write.item, id: "one" },
    }));
    for (const commits of [
      [[0], [1, 2]],
      [[0], [1], [2]],
    ]) {
      const world = await worldWith({
        "customer.updated": ({ data }) => data.object.picks.map((index) => effects[index]),
      });
      await world.play(commits.map((picks) => stripeEvent("customer.updated", { picks })));
      expect(await orders(world)).toEqual(expected ? [{ id: "one", ...expected }] : []);
    }
  });

  test("an update of the most attributes fits DynamoDB's 4 KB expression, and one more is refused", async () => {
    const wide = ({ data: { object } }) => ({
      ...update({ id: "one", ...Array(object.attributes - 1).fill(1) }, { n: 1 }),
      key: `wide:${object.attributes}`,
      table: "orders",
    });
    const world = await worldWith({ "customer.updated": wide });
    const calls = recordCalls(world.app.table.client);
    const [widest, wider] = [250, 251].map((attributes) => stripeEvent("customer.updated", { attributes }));
    await world.play(widest, wider);
    expect(Object.keys((await orders(world))[0])).toHaveLength(251);
    const actions = calls.flatMap(({ input }) => input.TransactItems ?? []);
    expect(Math.max(...actions.map(({ Update }) => Update?.UpdateExpression.length ?? 0))).toBeLessThanOrEqual(4096);
    expect((await world.row(wider)).failures[0].errorMessage).toContain("251 attributes");
  });

  test("no name of an attribute is dropped from `add`", async () => {
    const effect = { ...update({ id: "one" }, { prototype: 1, n: 2 }), key: "k", table: "orders" };
    const world = await worldWith({ "purchase.paid": () => effect });
    await world.play(sale().event);
    expect(await orders(world)).toEqual([{ id: "one", prototype: 1, n: 2 }]);
  });

  test("a numeric key that is NaN is the handler's mistake", async () => {
    const effect = { ...put({ id: Number(undefined) }), key: "k", table: "orders" };
    const tables = { orders: { partitionKey: { name: "id", type: "number" } } };
    const [world, { event }] = [await worldWith({ "purchase.paid": () => effect }, { tables }), sale()];
    await world.play(event);
    expect((await world.row(event)).failures[0].errorClass).toBe("HandlerError");
  });

  const removal = ({ data }) => ({
    type: "delete",
    key: `cancel:${data.purchaseId}`,
    table: "orders",
    item: { id: data.purchaseId },
  });

  test("a refund can delete the row that the sale wrote", async () => {
    const world = await worldWith({ "purchase.paid": order, "purchase.reversed": removal });
    const { event, intent } = sale();
    await world.play(event);
    expect(await orders(world)).toHaveLength(1);
    await world.play(stripeEvent("refund.created", refund(charge(intent))));
    expect(await orders(world)).toEqual([]);
  });

  test("the same handlers work when the refund arrives before the sale", async () => {
    const world = await worldWith({ "purchase.paid": all, "purchase.reversed": removal });
    const { event, intent } = sale();
    await world.play(stripeEvent("refund.created", refund(charge(intent))), event);
    expect(await world.row(event)).toMatchObject({ state: "processed", attempts: 1 });
    expect(await orders(world)).toEqual([]);
    expect(await points(world)).toBe(0);
  });
});
