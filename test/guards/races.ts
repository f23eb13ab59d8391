import { expect, test } from "vitest";
import { intercept } from "../faults.js";
import { useShops } from "../operations/books/shop.js";

// Each guard, with the shortest race that needs it. The race is run with the guard and then without, which is done by
// altering the product's requests on their way out.

const actionsOf = (input) => input.TransactItems?.map((action) => Object.values(action)[0]) ?? [input];
const isOn = (prefix, { Key, Item }) => (Key ?? Item)?.pk.startsWith(prefix);

/** These choose calls: those that write, update one attribute of, or read an item whose key begins so. */
export const writing = (prefix) => (name, input) =>
  /^(Put|Update|Transact)/.test(name) && actionsOf(input).some((action) => isOn(prefix, action));
export const updating = (prefix, attribute) => (name, input) =>
  name === "UpdateItem" && isOn(prefix, input) && Object.values(input.ExpressionAttributeNames).includes(attribute);
export const reading = (prefix) => (name, input) => name === "GetItem" && isOn(prefix, input);

/** Lets a rival run just before the next such call, or between its answer and the caller. */
export const before = ({ app }, call, rival, count) =>
  intercept(app.table.client, call, (send) => rival().then(send), count);
export const after = ({ app }, call, rival, count) =>
  intercept(app.table.client, call, (send) => send().finally(rival), count);

/** Makes these clauses always true in the conditions on such items. With no clause, it does so to the whole condition. */
function takeAway({ app }, [prefix, clause]) {
  const weakened = (action) => {
    const condition = action.ConditionExpression;
    if (!condition || !isOn(prefix, action)) return action;
    const ConditionExpression = clause
      ? condition.replace(new RegExp(clause, "g"), "(NOT $& OR $&)")
      : `${condition} OR attribute_exists(pk) OR attribute_not_exists(pk)`;
    return { ...action, ConditionExpression };
  };
  const inEach = (action) => Object.fromEntries(Object.entries(action).map(([kind, each]) => [kind, weakened(each)]));
  const altered = (input) =>
    input.TransactItems ? { ...input, TransactItems: input.TransactItems.map(inEach) } : weakened(input);
  const { client } = app.table;
  const send = client.send.bind(client);
  client.send = (command, ...rest) => send(new command.constructor(altered(command.input)), ...rest);
}

export const JUNE = (day) => `2025-06-${`${day}`.padStart(2, "0")}T00:00:00Z`;

/** Shops whose operator shares the functions' client, so that one removal covers both. */
export function useRacingShops() {
  const newShop = useShops();
  return async (time = JUNE(1), config = {}) => {
    const shop = await newShop(time, config);
    shop.context.table = shop.app.table;
    return shop;
  };
}

/**
 * A race's `play(guarded)` passes its world through `guarded`, and gives what came of it. `results` has that with the
 * guard and without. `removes` is `[prefix, clause]`.
 */
export function testRaces(races) {
  test.each(races)("$guard prevents $prevents", async ({ removes, play, results }) => {
    const without = (world) => {
      takeAway(world, removes);
      return world;
    };
    expect([await play((world) => world), await play(without)]).toEqual(results);
  });
}
