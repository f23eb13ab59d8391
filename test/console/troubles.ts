import { PutCommand } from "@aws-sdk/lib-dynamodb";
import { FORMAT } from "../../lib/aws/formats.js";
import { redrive } from "../../lib/local/event-source.js";
import { sweepPass } from "../../lib/sweeper/pass.js";
import { pack, useOperatedWorlds } from "../operations/context.js";
import { withDispatcher } from "../outbox/outbox-world.js";
import { consoleOn } from "./client.js";

/** Worlds with a console, whose handler and job have the `bugs` that a test names by account. */
export function useTroubledShops() {
  const newWorld = useOperatedWorlds();
  return async ({ config, ...options } = {}) => {
    const bugs = {};
    const onPaid = ({ data: { account, purchaseId } }) => {
      if (bugs.handler?.[account[0]]) throw new Error(bugs.handler[account[0]].replace("%", account));
      return bugs.job && { type: "job", key: `mail:${purchaseId}`, job: "mail", data: { account } };
    };
    const mail = ({ account }) => {
      if (bugs.job[account[0]]) throw new Error(bugs.job[account[0]]);
    };
    const own = { handlers: { "purchase.paid": onPaid }, jobs: { mail }, outboxRetryDelaysSeconds: [100] };
    const base = await newWorld({ ...options, config: { ...own, retryDelaysSeconds: [0], ...config } });
    const queues = { events: { queue: base.queue, deadLetters: base.deadLetters }, outbox: base.outbox };
    const context = { ...base.context, queues, moveMessages: redrive };
    const client = await consoleOn(context);
    const sender = withDispatcher(base, {});
    let sold = 0;
    return {
      ...sender,
      ...{ ...client, bugs, context },
      dispatch: () => sender.send().then(() => sender.after(150)),
      change: (name, input) => base.whileDraining(client.change(name, input)),
      concerns: async () => (await client.view("health")).concerns,
      /** To the accounts `a1`, `a2` and so on, for the letter `a`. */
      sell: (letter, count) => base.play(Array.from({ length: count }, () => pack(++sold, letter + sold).completed)),
      /** An account that is due, and that a later release has written. */
      breakAccount(id) {
        const Item = { pk: `account#${id}`, sk: "-", v: FORMAT + 1, id, lane: "account#0", dueAt: 1 };
        return base.table.client.send(new PutCommand({ TableName: base.table.name, Item }));
      },
      async sweep(times = 1) {
        for (let pass = 0; pass < times; pass++) await sweepPass(base.app);
      },
    };
  };
}
