import { createHmac } from "node:crypto";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { MAX_DEPTH } from "../../lib/stripe/envelope.js";
import { expectBooks, sale } from "../inbox/sale.js";
import { thinEvent } from "../stripe-thin.js";
import { SECRET, useWorlds } from "../world.js";
import { damaged, expectRefusal, expectSettled, forAll, JUNK, spliced, withValue } from "./damage.js";

const newWorld = useWorlds();
const NOW_SECONDS = 1_800_000_000;
const SALE = sale({ created: NOW_SECONDS }, { created: NOW_SECONDS });
const THIN = thinEvent(SALE, { snapshot_event: SALE.id, context: null });

const bytesOf = (value) => Buffer.from(JSON.stringify(value));
const mac = (bytes, time = NOW_SECONDS) => createHmac("sha256", SECRET).update(`${time}.`).update(bytes).digest("hex");

async function frozenWorld() {
  const world = await newWorld();
  world.app.now = () => NOW_SECONDS * 1000;
  return world;
}

function post(world, bytes, header = `t=${NOW_SECONDS},v1=${mac(bytes)}`) {
  return world.post(bytes.toString("base64"), { "stripe-signature": header }, { isBase64Encoded: true });
}

/** Either nothing is stored, or the event settles and grants the one sale at most. Returns the code or the state. */
async function expectRefusedOrSettled(bytes) {
  const world = await frozenWorld();
  const answer = await post(world, bytes);
  if (answer.status !== 200) {
    expect(await world.items()).toEqual([]);
    return expectRefusal(answer);
  }
  await world.drain();
  expect([[], [100]]).toContainEqual((await world.items("entries#")).map(({ amount }) => amount));
  expect([200, 404]).toContain((await world.api("GET", `/v1/purchases/-?id=${SALE.data.object.id}`)).status);
  return expectSettled(world, answer.body.id);
}

describe("a signed body", () => {
  it.each(["id", "object", "type", "created", "livemode", "account", "data", "data.object"])(
    "with junk as its `%s` is refused or settles",
    async (field) => {
      for (const value of JUNK) await expectRefusedOrSettled(bytesOf(withValue(SALE, field.split("."), value)));
    },
  );

  it("of a thin event with junk in a field is refused or settles", async () => {
    const outcomes = ["not_an_event", "processed", "waiting"];
    await forAll(damaged(THIN).map(bytesOf), { runs: 60, outcomes }, expectRefusedOrSettled);
  });

  it("with damaged bytes, or of any other JSON, is refused or settles", async () => {
    const bodies = fc.oneof({ arbitrary: spliced(bytesOf(SALE)), weight: 4 }, fc.jsonValue().map(bytesOf));
    await forAll(bodies, { runs: 60, outcomes: ["not_an_event", "processed"] }, expectRefusedOrSettled);
  });

  const nestedSale = (open, close, levels) =>
    Buffer.from(`{"deep":${open.repeat(levels - 1)}0${close.repeat(levels - 1)},${JSON.stringify(SALE).slice(1)}`);

  it("that nests to the limit is applied", async () => {
    expect(await expectRefusedOrSettled(nestedSale("[", "]", MAX_DEPTH))).toBe("processed");
  });

  it.each([
    ["lists, one level too many", nestedSale("[", "]", MAX_DEPTH + 1), /nests more than 64 levels/],
    ["500,000 lists", nestedSale("[", "]", 500_000), /nests more than 64 levels/],
    ["150,000 objects", nestedSale('{"a":', "}", 150_000), /nests more than 64 levels/],
    ["a million lists that never close", Buffer.alloc(1_000_000, "["), /is not JSON/],
    ["lists beyond the size limit", nestedSale("[", "]", 2_000_000), /is over 1048576 bytes/],
  ])("that nests %s is refused", async (_, bytes, message) => {
    const answer = await post(await frozenWorld(), bytes);
    expectRefusal(answer);
    expect(answer.body.error.message).toMatch(message);
  });
});

describe("the signature header", () => {
  const body = bytesOf(SALE);
  const [time, signature] = [`t=${NOW_SECONDS}`, `v1=${mac(body)}`];
  const stale = [`t=${NOW_SECONDS - 301}`, `v1=${mac(body, NOW_SECONDS - 301)}`];
  const odd = ["", "t", "t=", "t=-1", "t=NaN", "v1", "v1=", `v1=${"é".repeat(64)}`, `v0=${mac(body)}`, ` ${time}`];
  const item = fc.oneof(
    { arbitrary: fc.constantFrom(time, signature), weight: 3 },
    fc.constantFrom(...stale),
    fc.constantFrom(...odd),
    fc.string({ unit: "binary" }),
  );
  const headers = fc.oneof(
    { arbitrary: fc.array(item, { maxLength: 4 }).map((items) => items.join()), weight: 3 },
    spliced(Buffer.from(`${time},${signature}`)).map(String),
  );

  it("lets a body in only if it holds a fresh time and the signature for that time", async () => {
    const world = await frozenWorld();
    await forAll(headers, { runs: 1000, outcomes: ["accepted", "bad_signature"] }, async (header) => {
      const answer = await post(world, body, header);
      if (answer.status !== 200) return expectRefusal(answer);
      // Stripe's own parser drops what follows a second `=`.
      const items = header.split(",").map((each) => each.split("=", 2).join("="));
      expect(items).toEqual(expect.arrayContaining([time, signature]));
      return answer.body.result;
    });
    await world.drain();
    await expectBooks(world, [100]);
    expect(JSON.stringify(world.logs)).not.toContain(mac(body));
  });

  it("holds for no other body", async () => {
    const world = await frozenWorld();
    const others = spliced(body).filter((bytes) => !bytes.equals(body));
    await forAll(others, { runs: 500, outcomes: ["bad_signature"] }, async (bytes) =>
      expectRefusal(await post(world, bytes, `${time},${signature}`)),
    );
    expect(await world.items()).toEqual([]);
  });
});
