import { DeleteCommand } from "@aws-sdk/lib-dynamodb";
import { describe, expect, it } from "vitest";
import { eventKey, unpacked } from "../../lib/inbox/event-item.js";
import { sweepErasures } from "../../lib/operations/correct/erase/background.js";
import { listChanges } from "../../lib/operations/journal.js";
import { at, sale } from "../stories/cast.js";
import { useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();

const bought = (n, metadata, name) =>
  sale({ n, customer: `cus_${name}`, metadata, session: { customer_details: { email: `${name}@example.com` } } });
const packFor = (account_id) => ({ sku: "pack-100", account_id });

/** Events of a customer that are about no purchase. */
const detailsOf = (name) => [
  at(0, "customer.created", { id: `cus_${name}`, object: "customer", email: `${name}@example.com` }),
  at(0, "payment_method.attached", { id: `pm_${name}`, object: "payment_method", customer: `cus_${name}` }),
  at(0, "review.opened", { id: `prv_${name}`, object: "review", note: `From ${name}@example.com` }),
];

async function expectErased(world, erased, kept) {
  const isWhole = async (event) => [event.type, unpacked(await world.row(event)).object !== undefined];
  expect(await Promise.all(erased.map(isWhole))).toEqual(erased.map(({ type }) => [type, false]));
  expect(await Promise.all(kept.map(isWhole))).toEqual(kept.map(({ type }) => [type, true]));
}

const erase = (world, input) => world.make("erase", { ...input, rate: 1000 });
const request = async (world, method) => (await world.api(method, "/v1/accounts/-/erasure?id=ann")).body;

describe.each([
  ["the command", (world) => erase(world, { account: "ann" })],
  [
    "the API, a few items at a time",
    async (world) => {
      for (let now = await request(world, "POST"); now.state !== "done"; now = await request(world, "GET")) {
        let checks = 0;
        await sweepErasures(world.app, () => (++checks < 9 ? Infinity : 0));
      }
    },
  ],
])("erasing an account by %s", (_, eraseAnn) => {
  it.each([false, true])("leaves the real buyer of a purchase that has moved (linked: %s)", async (isLinked) => {
    const world = await newWorld();
    if (isLinked) await world.api("PUT", "/v1/accounts/-/customers/cus_bob?id=ann");
    const [own, moved] = [bought(1, packFor("ann"), "ann"), bought(2, packFor(isLinked ? undefined : "ann"), "bob")];
    const anns = [...detailsOf("ann"), own.completed];
    const bobs = [...detailsOf("bob"), moved.completed, moved.succeeded];
    await world.play(anns, bobs);
    await world.make("assign", { id: "pi_2", account: "bob", force: true });
    await eraseAnn(world);
    await expectErased(world, anns, bobs);
  });

  it.each([false, true])("leaves a customer who paid for it once (own events expired: %s)", async (hasExpired) => {
    const world = await newWorld();
    const [gift, own] = [bought(1, packFor("ann"), "bob").completed, bought(2, packFor("bob"), "bob").completed];
    const bobs = detailsOf("bob").slice(0, hasExpired ? 2 : 3);
    await world.play(bobs, gift, own);
    const Key = eventKey(own.id);
    if (hasExpired) await world.table.client.send(new DeleteCommand({ TableName: world.table.name, Key }));
    await eraseAnn(world);
    await expectErased(world, [gift], hasExpired ? bobs : [...bobs, own]);
  });

  it("leaves a customer that is linked to another account", async () => {
    const world = await newWorld();
    await world.api("PUT", "/v1/accounts/-/customers/cus_bob?id=bob");
    const [gift, bobs] = [bought(1, packFor("ann"), "bob").completed, detailsOf("bob").slice(0, 2)];
    await world.play(bobs, gift);
    await eraseAnn(world);
    await expectErased(world, [gift], bobs);
  });

  it("follows an address to the person's second customer", async () => {
    const world = await newWorld();
    const [created, card] = detailsOf("again");
    created.data.object.email = "ann@example.com";
    const anns = [card, created, bought(1, packFor("ann"), "ann").completed];
    await world.play(anns);
    await eraseAnn(world);
    await expectErased(world, anns, []);
  });
});

describe("an erasure through the API", () => {
  function countScans(world) {
    const scans = { begun: 0 };
    const count = (next, { commandName }) => {
      return (call) => {
        if (commandName === "ScanCommand" && !call.input.ExclusiveStartKey) scans.begun++;
        return next(call);
      };
    };
    world.app.table.client.middlewareStack.add(count, { step: "initialize" });
    return scans;
  }

  it("reads the table once, and is in the journal with its count", async () => {
    const world = await newWorld();
    await world.play(detailsOf("ann"), bought(1, packFor("ann"), "ann").completed);
    const scans = countScans(world);
    await request(world, "POST");
    await request(world, "POST");
    await sweepErasures(world.app);
    expect([(await request(world, "GET")).state, scans.begun]).toEqual(["done", 1]);
    expect((await listChanges(world.context, { limit: 9 })).changes).toMatchObject([
      { action: "erase", operator: "API", detail: "account ann", outcome: "Erased 4 items." },
    ]);
  });

  it("does not read the table again while what holds it up is unfinished", async () => {
    const world = await newWorld();
    await world.play(bought(1, { sku: "unknown", account_id: "ann" }, "ann").completed);
    const scans = countScans(world);
    await request(world, "POST");
    await sweepErasures(world.app);
    world.advance(86_400_000);
    await sweepErasures(world.app);
    expect([(await request(world, "GET")).state, scans.begun]).toEqual(["pending", 1]);
  });
});

describe("erasing a guest", () => {
  it.each([{ email: "Gus <GUS@example.com>" }, { object: "order_1" }, { object: "pi_1" }])("by %j", async (input) => {
    const world = await newWorld({ config: { catalog: undefined } });
    const [own, other] = [bought(1, { order_id: "order_1" }, "gus"), bought(2, { order_id: "order_2" }, "bob")];
    const [guests, bobs] = [
      [...detailsOf("gus"), own.completed, own.succeeded],
      [...detailsOf("bob"), other.completed],
    ];
    await world.play(guests, bobs);
    expect((await world.plan("erase", input)).notes[0]).toMatch(
      /person's own: (gus@example.com, cus_gus|cus_gus, gus@example.com)\.$/,
    );
    await erase(world, input);
    await expectErased(world, guests, bobs);
    expect((await world.plan("erase", { object: "pi_1" })).headline).toBe("Nothing is left to erase.");
  });

  it("by address leaves a colleague who has paid as the same customer, and one who only mentions the guest", async () => {
    const world = await newWorld();
    const through = (n, email) =>
      sale({ n, customer: "cus_firm", metadata: packFor("firm"), session: { customer_details: { email } } });
    const [own, colleague] = [through(1, "gus@example.com"), through(2, "bob@example.com")];
    const mention = bought(3, { ...packFor("jo"), note: "For gus@example.com" }, "jo").completed;
    const others = [colleague.completed, colleague.succeeded, ...["firm", "bob", "jo"].flatMap(detailsOf)];
    await world.play(own.completed, own.succeeded, mention, others);
    await erase(world, { email: "gus@example.com" });
    await expectErased(world, [own.completed, own.succeeded, mention], others);
  });

  it("whose purchase waits says that nothing can be erased yet, and how to get there", async () => {
    const world = await newWorld();
    const { completed } = bought(1, { sku: "pack-100" }, "gus");
    await world.play(completed);
    const plan = await world.plan("erase", { email: "gus@example.com" });
    expect(plan).toMatchObject({ headline: "Nothing can be erased yet.", ending: "problems" });
    expect([plan.label, plan.next]).toMatchObject([undefined, [{ action: "dismiss", ids: [completed.id] }]]);
    await world.make("dismiss", { ids: [completed.id] });
    await erase(world, { email: "gus@example.com" });
    await expectErased(world, [completed], []);
  });
});
