import { expect, it } from "vitest";
import { auditReport } from "../../lib/operations/verify/audit/audit.js";
import { failCalls, holdCalls } from "../faults.js";
import { DAY, plan, START } from "../stories/cast.js";
import { useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();
const isSettling = (name, input) => name === "TransactWriteItems" && JSON.stringify(input).includes("invoice#");

/** Five months have been granted. `late` shows that they were all a trial's, which takes more than one commit. */
async function shop() {
  const [world, pro] = [await newWorld(), plan()];
  await world.play(pro.is(0, "created", "active"), ...[0, 1, 2, 3, 4].map((m) => pro.month(m).paid));
  const current_trial = { start_date: START, end_date: START + 150 * DAY };
  const items = { ...pro.object.items, data: pro.object.items.data.map((item) => ({ ...item, current_trial })) };
  return { world, late: pro.is(1, "updated", "active", { items }), audited: () => auditReport(world.context, 10) };
}

it("the audit takes no invoice for a fault that an event has yet to settle again", async () => {
  const { world, late, audited } = await shop();
  const gate = holdCalls(world.app.table.client, isSettling, { skip: 1 });
  const playing = world.play(late);
  await gate.reached;
  const during = await audited();
  gate.open();
  await playing;
  expect(during).toMatchObject({ problems: [], busy: 3 });
  expect(await audited()).toMatchObject({ problems: [], busy: 0 });
  expect(await world.points("ann")).toBe(0);
});

it("the audit reports those invoices once that event is dead", async () => {
  const { world, late, audited } = await shop();
  const fault = failCalls(world.app.table.client, isSettling, { skip: 1, times: Infinity, error: new Error("A bug.") });
  await world.play(late);
  fault.stop();
  expect((await world.row(late)).state).toBe("dead");
  const { problems } = await audited();
  expect(problems.map(({ rule, id }) => `${rule} ${id}`).sort()).toEqual([
    "facts in_1_2",
    "facts in_1_3",
    "facts in_1_4",
  ]);
});
