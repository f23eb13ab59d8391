import { expect, it } from "vitest";
import { buildReport } from "../../lib/operations/books/report.js";
import { fixDifferences, planReconcile, reconcile } from "../../lib/operations/verify/reconcile/reconcile.js";
import { DAY, START, sale } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();
const config = { catalog: undefined, notify: { app: { url: "http://127.0.0.1:0/" } } };
const { succeeded, intent, charge } = sale({ metadata: { order_id: "A" } });

async function told(world) {
  const bodies = (await world.items("outbox#")).map(({ body }) => JSON.parse(body));
  return bodies.sort((a, b) => a.data.version - b.data.version).map(({ type, data }) => `${type} ${data.status}`);
}

it("reconciles a plain order that was missed, announces it, and has it in the books", async () => {
  const stripe = await startStripeApi();
  const sinceMs = (START - DAY) * 1000;
  const world = await newWorld({ config, stripeBase: stripe.url, installedAt: sinceMs });
  stripe.holds([intent, charge]);
  const plan = () => planReconcile(world.context, { sinceMs, untilMs: Date.now() });
  const planned = await plan();
  const found = await reconcile(planned);
  expect(found.differences).toMatchObject([{ id: "pi_1", problem: "missing" }]);
  await world.whileDraining(fixDifferences(planned, found.differences, { rate: 1000 }));
  expect([await told(world), (await reconcile(await plan())).differences]).toEqual([["purchase.paid paid"], []]);
  const { money } = await buildReport(world.context, { sinceMs: Date.parse("2025-07-01") });
  expect(money).toMatchObject({ usd: { takenMinor: 1000, datedOutside: { "2025-06": 1000 } } });
});

it("tells the app that a voided plain order is unpaid, and that it is paid when that is undone", async () => {
  const world = await newWorld({ config });
  await world.play(succeeded);
  await world.make("void", { id: "A", reason: "a test" });
  await world.make("void", { id: "A", reason: "a mistake", undo: true });
  expect(await told(world)).toEqual(["purchase.paid paid", "purchase.reversed pending", "purchase.restored paid"]);
});
