import { expect, it, vi } from "vitest";
import { connect } from "../../lib/cli/connect.js";
import { useTroubledShops } from "../console/troubles.js";
import { paidonce } from "../runner.js";

vi.mock("../../lib/cli/connect.js", async (original) => ({ ...(await original()), connect: vi.fn() }));

const newShop = useTroubledShops();

it("status advises a resend that can be pasted twice without running a job twice", async () => {
  const shop = await newShop();
  shop.bugs.job = { a: "No template.", b: "The mailbox is full." };
  await shop.sell("a", 2);
  await shop.sell("b", 1);
  await shop.dispatch();
  connect.mockImplementation(async () => ({ ...shop.context, name: "a shop", command: (words) => words.join(" ") }));
  const [, advised] = /^ +(outbox resend .*)$/m.exec((await paidonce(["status"])).stdout);
  const paste = async () => JSON.parse((await paidonce([...advised.split(" "), "--json"])).stdout);
  connect.mockImplementation(async ({ json }) => ({ ...shop.context, json }));

  shop.bugs.job = {};
  expect((await paste()).changed).toBeGreaterThan(1);
  await shop.dispatch();
  expect((await paste()).changed).toBe(0);
});

it("show advises a resend of one job that can be pasted twice without running it twice", async () => {
  const shop = await newShop();
  shop.bugs.job = { a: "No template." };
  await shop.sell("a", 2);
  await shop.dispatch();
  connect.mockImplementation(async ({ json }) => ({ ...shop.context, json, command: (words) => words.join(" ") }));
  const run = async (command) => JSON.parse((await paidonce([...command.split(" "), "--json"])).stdout);
  const [{ command: advised }] = (await run("show pi_1")).next;

  shop.bugs.job = {};
  expect((await run(advised)).changed).toBe(1);
  await shop.dispatch();
  expect(await run(advised)).toMatchObject({ changed: 0, refused: { "now sent": 1 } });
});
