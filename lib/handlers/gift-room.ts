import type { Table } from "../aws/table.js";
import { MAX_GIFT_BYTES } from "../config/limits.js";
import { readStoredAccount } from "../ledger/account-item.js";
import type { Planned } from "./plan.js";
import { HandlerError } from "./run.js";

/** An item that is full refuses every spend and sale of its account, so the handler that would fill it fails first. */
export async function checkGiftRoom(table: Table, planned: readonly Planned[], now: number): Promise<void> {
  const given = planned.flatMap(({ gift }) => gift ?? []);
  for (const account of new Set(given.map((each) => each.account))) {
    const { schedule, pending } = await readStoredAccount(table, account);
    const had = [...schedule.gifts, ...pending.flatMap((change) => ("gift" in change ? change.gift : []))];
    const running = had.filter(({ until = Infinity }) => until > now);
    const added = given
      .flatMap((each) => (each.account === account && "gift" in each.change ? each.change.gift : []))
      .filter(({ name }) => !running.some((gift) => gift.name === name));
    if (added.length === 0 || Buffer.byteLength(JSON.stringify([...running, ...added])) <= MAX_GIFT_BYTES) continue;
    throw new HandlerError(
      `A handler returned an entitlement effect for an account that has ${running.length}, and no room for more. ` +
        "Take some back, or give them an `until`.",
    );
  }
}
