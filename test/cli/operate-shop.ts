import { beforeAll, expect, vi } from "vitest";
import { connect } from "../../lib/cli/connect.js";
import { scratchFolder } from "../infra/scratch.js";
import { commandLine, paidonce } from "../runner.js";
import { sale } from "../stories/cast.js";
import { CATALOG } from "../world.js";

export const until = (check) => vi.waitFor(check, { timeout: 200_000, interval: 100 });
export const pack = (n, account_id, more) => sale({ n, metadata: { sku: "pack-100", account_id, ...more } });

/** The text of a configuration module. Retries come at once. `more` is source text. */
export function configText(more = "", catalog = CATALOG) {
  return `export default { catalog: ${JSON.stringify(catalog)}, retryDelaysSeconds: [0], ${more} };`;
}

/** A runner, with the real command line pointed at it. */
export async function openShop(cli, flags, env) {
  const runner = await cli.startRunner(flags, env);
  const { port } = new URL(runner.url);
  // The command line calls Stripe itself. With no stand-in it is pointed at the runner, so it stays on loopback.
  const call = (args) => paidonce(args, { env: { STRIPE_API_BASE: env?.STRIPE_API_BASE ?? runner.url } });
  const run = (...args) => call([...args, "--port", port]);
  return {
    ...runner,
    run,
    context: await connect({ local: true, port: Number(port) }),
    json: async (...args) => (await run(...args, "--json")).json,
    /** Runs a command that `show` or `status` suggested, with its capitals filled in. */
    follow: ({ command }, words = {}) =>
      call(
        command
          .split(" ")
          .slice(1)
          .map((word) => words[word] ?? word),
      ),
    /** Delivers each event, and lets it settle before the next. */
    async play(...events) {
      for (const event of events) await runner.deliver(event).then(() => runner.settled(event.id));
    },
    points: async (account) => (await runner.account(account)).balances.points ?? 0,
    /** Waits until the outbox row of a purchase is in this state. */
    rowOf: (id, state) =>
      until(async () => {
        const [row] = (await run("show", id, "--json")).json.outbox;
        expect(row.state).toBe(state);
        return row;
      }),
    /** Expects a command to fail with this exit code and message. */
    async refuses(code, message, ...args) {
      expect(await run(...args)).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(message) });
    },
  };
}

export async function inTurns(items, step, atOnce = 10) {
  for (let start = 0; start < items.length; start += atOnce)
    await Promise.all(items.slice(start, start + atOnce).map(step));
}

/** One runner for a file, so each test needs accounts and sales of its own. An order brings a bonus and a job. */
export function useShop() {
  const config = configText(`
  outboxRetryDelaysSeconds: [3600],
  handlers: { "purchase.paid": ({ data }) => data.orderId && [
    { type: "credit", key: "bonus:" + data.orderId, unit: "stars", amount: 1 },
    { type: "job", key: "mail:" + data.orderId, job: "mail", data: { order: data.orderId } },
  ] },
  jobs: { mail({ order }, { attempt }) {
    if (order.startsWith("bounce") && attempt === 1) throw Object.assign(new Error("No mailbox."), { name: "FinalFailure" });
    if (order.startsWith("down")) throw new Error("No answer.");
    return "Sent to a private address.";
  } }`);
  const [cli, file, shop] = [commandLine(), scratchFolder().write("shop.ts", config), {}];
  beforeAll(async () => {
    Object.assign(shop, await openShop(cli, ["--config", file]));
  });
  return shop;
}
