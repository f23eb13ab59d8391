import { expect, it, vi } from "vitest";
import { connect } from "../../lib/cli/connect.js";
import { readUnbacked } from "../../lib/operations/inspect/unbacked.js";
import { CATALOG } from "../billing/bookkeeper.js";
import { useOperatedWorlds } from "../operations/context.js";
import { paidonce } from "../runner.js";
import { bill } from "../stories/balance.js";
import { DAY, instant, START } from "../stories/cast.js";
import { month, PRO, renewed, subscriber, unused } from "../stories/plans.js";

vi.mock("../../lib/cli/connect.js", async (original) => ({ ...(await original()), connect: vi.fn() }));

const newWorld = useOperatedWorlds();

it("an unbacked balance is listed until an invoice shows it cleared, or for 90 days", async () => {
  const world = await newWorld({ config: { catalog: CATALOG } });
  const listed = async (days = 2) => (await readUnbacked(world.context.table, (START + days * DAY) * 1000)).balances;
  const pro = bill(1, 0, [PRO]);
  await world.play(subscriber().created(PRO), ...pro.events, bill(2, 10, [unused(PRO, 0)]).paid);
  expect(await listed()).toEqual([]);

  await world.play(pro.refunded(DAY, 2000));
  expect(await listed()).toEqual([{ customer: "cus_1", currency: "usd", amountMinor: 2000, asOf: instant(DAY) }]);
  const pair = { queue: world.queue, deadLetters: world.deadLetters };
  const inbox = { ...world.context.inbox, now: () => (START + 2 * DAY) * 1000 };
  const more = { inbox, name: "a shop", queues: { events: pair, outbox: pair }, command: String };
  connect.mockImplementation(async () => ({ ...world.context, ...more }));
  expect((await paidonce(["status"])).stdout).toMatch(/cus_1: \$20\.00\n.*off their balance in Stripe/s);
  expect(await listed(92)).toEqual([]);

  await world.play(bill(3, month(1), [renewed(PRO)], 1000).paid);
  expect(await listed()).toEqual([]);
});
