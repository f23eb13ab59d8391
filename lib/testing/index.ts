import type { AccountView, EntryView, PurchaseView } from "../api/views.js";
import type { Change } from "../config/handlers.js";
import { settingsOf } from "../config/settings.js";
import type { Config } from "../config/types.js";
import { readEvent } from "../inbox/event-item.js";
import { type Engines, startEngines } from "../local/engines.js";
import type { OutboxRow } from "../outbox/rows.js";
import { ordersOf } from "./arrivals.js";
import { allEntries } from "./runner-client.js";
import { type Answer, allItems, createSandbox, type RequestParts, type Sandbox } from "./sandbox.js";

// The test kit: a user's configuration on the real pipeline and the embedded engines, in any test runner.

export { charge, checkoutSession, dispute, paymentIntent, refund, signatureFor, stripeEvent } from "./stripe-events.js";
export { invoice, invoiceLine, invoicePayment, subscription, subscriptionSession } from "./stripe-subscriptions.js";

export interface TestEvent {
  readonly id: string;
  readonly type: string;
}

/** Jobs and notifications are recorded, and never run or sent. */
export interface TestDeployment {
  /** Signs and delivers each event in turn, and waits for it. Throws if one is refused or fails. */
  deliver(...events: readonly TestEvent[]): Promise<void>;
  account(id: string): Promise<AccountView>;
  /** Oldest first. */
  entries(account: string): Promise<EntryView[]>;
  purchase(id: string): Promise<PurchaseView | undefined>;
  /** Oldest first. */
  jobs(): Promise<{ readonly job: string; readonly data: unknown }[]>;
  notifications(): Promise<(Change & { readonly destination: string })[]>;
  /** The items of one of the configuration's `tables`. */
  items(table: string): Promise<Record<string, unknown>[]>;
  /** Calls any route under /v1, with the token. */
  api(method: string, path: string, parts?: RequestParts): Promise<Answer>;
}

export type Check = (paidonce: TestDeployment) => unknown;

export interface OrderOptions {
  /** Runs before the events, to link a customer or to mark keys as used. */
  readonly before?: Check;
  /**
   * Repeat each event under a new id too, as Stripe sometimes does. It catches a key that is made of `event.id`.
   * @default true
   */
  readonly twins?: boolean;
}

/** Runs `test` on an empty deployment of the configuration. */
export function withPaidOnce(config: Config, test: Check): Promise<void> {
  return withEngines(async (engines) => void (await test(deploymentOn(await sandboxFor(engines, config)))));
}

/**
 * Runs `check` on a fresh deployment for each order of the events (a sample of 24, for more than four), with every
 * event repeated, and once more with all of them delivered at the same time.
 */
export function inEveryOrder(
  config: Config,
  events: readonly TestEvent[],
  check: Check,
  options: OrderOptions = {},
): Promise<void> {
  const { before, twins = true } = options;
  const repeats = (list: readonly TestEvent[]): TestEvent[] =>
    list.flatMap((event) => (twins ? [event, { ...event, id: `${event.id}_twin` }] : [event]));

  return withEngines(async (engines) => {
    const play = async (name: string, arrive: (sandbox: Sandbox) => Promise<void>): Promise<void> => {
      const sandbox = await sandboxFor(engines, config);
      try {
        await before?.(deploymentOn(sandbox));
        await arrive(sandbox);
        await check(deploymentOn(sandbox));
      } catch (error) {
        // The same error, so that the test runner still shows its diff.
        if (error instanceof Error) error.message += `\nThe events arrived ${name}.`;
        throw error;
      }
    };
    for (const order of ordersOf(events.length)) {
      const list = order.flatMap((position) => events[position] ?? []);
      const name = `in the order ${order.map((position) => `${position + 1} (${events[position]?.type})`).join(", ")}, and then again`;
      await play(name, (sandbox) => deploymentOn(sandbox).deliver(...list, ...repeats(list)));
    }
    await play("all at once", (sandbox) => settle(sandbox, [...events, ...repeats(events)]));
  });
}

async function withEngines(use: (engines: Engines) => Promise<void>): Promise<void> {
  const engines = await startEngines();
  try {
    await use(engines);
  } finally {
    await engines.close();
  }
}

/** The builders make test-mode events, and a test has no time for pauses. */
function sandboxFor(engines: Engines, config: Config): Promise<Sandbox> {
  return createSandbox(engines, { ...settingsOf(config, "test"), retryDelaysSeconds: [0] });
}

async function settle(sandbox: Sandbox, events: readonly TestEvent[]): Promise<void> {
  await Promise.all(events.map(async (event) => bodyOf(await sandbox.deliver(event))));
  await Promise.all(events.map(() => sandbox.drain()));
  // An event that was woken can fail too, so look at every event that has had an attempt.
  for (const { eventId } of sandbox.logs.splice(0).filter(({ state }) => state === "dead")) {
    const { id, type, failures = [] } = (await readEvent(sandbox.table, `${eventId}`)) ?? {};
    const { errorMessage, errorDetail = "" } = failures.at(-1) ?? {};
    throw new Error(`The ${type} event ${id} failed. ${errorMessage} ${errorDetail}`.trim());
  }
}

function bodyOf<Body>({ status, body }: Answer): Body {
  if (status !== 200) throw new Error(`paidonce answered ${status}: ${JSON.stringify(body)}`);
  return body as Body;
}

function deploymentOn(sandbox: Sandbox): TestDeployment {
  const get = (path: string, id: string, query = ""): Promise<Answer> =>
    sandbox.api("GET", `/v1/${path}?id=${encodeURIComponent(id)}${query}`);
  const outbox = async (kind: OutboxRow["kind"]): Promise<OutboxRow[]> => {
    const items = (await allItems(sandbox.table)) as unknown as OutboxRow[];
    return items
      .filter((item) => item.pk.startsWith("outbox#") && item.kind === kind)
      .sort((a, b) => a.receivedAt - b.receivedAt);
  };
  return {
    api: sandbox.api,
    async deliver(...events) {
      for (const event of events) await settle(sandbox, [event]);
    },
    account: async (id) => bodyOf(await get("accounts/-", id)),
    entries: (id) => allEntries(async (cursor) => bodyOf(await get("accounts/-/entries", id, `&cursor=${cursor}`))),
    async purchase(id) {
      const answer = await get("purchases/-", id);
      return answer.status === 404 ? undefined : bodyOf<PurchaseView>(answer);
    },
    jobs: async () => (await outbox("job")).map(({ target, body }) => ({ job: target, data: JSON.parse(body) })),
    notifications: async () =>
      (await outbox("notification")).map(({ target, body }) => ({ ...JSON.parse(body), destination: target })),
    async items(table) {
      const name = sandbox.app.tableNames.get(table);
      if (name === undefined) throw new Error(`The configuration's \`tables\` has no ${JSON.stringify(table)}.`);
      return allItems({ ...sandbox.table, name });
    },
  };
}
