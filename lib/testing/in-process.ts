import { clockAhead } from "../aws/clock.js";
import type { Change } from "../config/handlers.js";
import { settingsOf } from "../config/settings.js";
import type { Config } from "../config/types.js";
import { readEvent } from "../inbox/event-item.js";
import type { Engines } from "../local/engines.js";
import { sweepErasures } from "../operations/correct/erase/background.js";
import type { OutboxRow } from "../outbox/rows.js";
import { sweepPass } from "../sweeper/pass.js";
import { deploymentOn, type RunningDeployment, type TestEvent } from "./deployment.js";
import { allItems, createSandbox, type Sandbox } from "./sandbox.js";

/** Jobs and notifications are recorded, and never run or sent. */
export interface TestDeployment extends RunningDeployment {
  /** Oldest first. */
  jobs(): Promise<{ readonly job: string; readonly data: unknown }[]>;
  notifications(): Promise<(Change & { readonly destination: string })[]>;
  /** The items of one of the configuration's `tables`. */
  items(table: string): Promise<Record<string, unknown>[]>;
}

type InProcess = TestDeployment & { deliverAtOnce(events: readonly TestEvent[]): Promise<void> };

async function finish(sandbox: Sandbox, consumers: number): Promise<void> {
  await Promise.all(Array.from({ length: consumers }, () => sandbox.drain()));
  // An event that was woken can fail too, so look at every event that has had an attempt.
  for (const { eventId } of sandbox.logs.splice(0).filter(({ state }) => state === "dead")) {
    const { id, type, failures = [] } = (await readEvent(sandbox.table, `${eventId}`)) ?? {};
    const { errorMessage, errorDetail = "" } = failures.at(-1) ?? {};
    throw new Error(`The ${type} event ${id} failed. ${errorMessage} ${errorDetail}`.trim());
  }
}

export async function deployIn(engines: Engines, config: Config): Promise<InProcess> {
  // The builders make test-mode events, and a test has no time for pauses.
  const settings = { ...settingsOf(config, "test", { local: true }), retryDelaysSeconds: [0] };
  const sandbox = await createSandbox(engines, settings);
  let aheadMs = 0;
  const clock = clockAhead(() => aheadMs);
  Object.assign(sandbox.app, clock);
  const moveTo = async (ms: number): Promise<void> => {
    aheadMs = Math.max(aheadMs, ms - Date.now());
    await sweepPass(sandbox.app, undefined, sweepErasures);
    await finish(sandbox, 1);
  };
  const deliverAtOnce = async (events: readonly TestEvent[]): Promise<void> => {
    for (const { status, body } of await Promise.all(events.map((event) => sandbox.deliver(event)))) {
      if (status !== 200) throw new Error(`paidonce answered ${status}: ${JSON.stringify(body)}`);
    }
    await finish(sandbox, events.length);
  };
  const outbox = async (kind: OutboxRow["kind"]): Promise<OutboxRow[]> => {
    const items = (await allItems(sandbox.table)) as unknown as OutboxRow[];
    return items
      .filter((item) => item.pk.startsWith("outbox#") && item.kind === kind)
      .sort((a, b) => a.receivedAt - b.receivedAt);
  };
  return {
    ...deploymentOn({ api: sandbox.api, deliverOne: (event) => deliverAtOnce([event]), now: clock.now, moveTo }),
    deliverAtOnce,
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
