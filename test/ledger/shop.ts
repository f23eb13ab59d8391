import { expect } from "vitest";
import { transact } from "../../lib/aws/transaction.js";
import { entryWrite } from "../../lib/ledger/entries.js";
import { totalsKey } from "../../lib/ledger/keys.js";
import { ledgerWrites } from "../../lib/ledger/postings.js";
import { rebuild } from "../../lib/ledger/rebuild.js";
import { audit } from "../../lib/operations/verify/audit/audit.js";
import { useWorlds } from "../world.js";

export const [HOUR, DAY] = [3_600_000, 86_400_000];
const NO_CHANGES = { written: [], onlyRead: [], entitlements: [], access: [] };

/** Worlds whose clock stands still between calls of `at`, with the routes of the account `ann` at hand. */
export function useShops(newWorld = useWorlds()) {
  return async (config) => {
    const world = await newWorld({ config });
    const start = Math.ceil(Date.now() / 1000) * 1000;
    let [now, keys] = [start, 0];
    world.app.now = () => now;
    const post = (path, body, key = `key-${++keys}`) => {
      now++;
      return world.api("POST", `/v1/${path}`, { body, headers: { "idempotency-key": key } });
    };
    const onAnn = (route, defaults) => (amount, more, key) =>
      post(`accounts/-/${route}?id=ann`, { unit: "points", amount, ...defaults, ...more }, key);
    const view = async () => (await world.api("GET", "/v1/accounts/-?id=ann")).body;
    const listed = async (query = "") =>
      (await world.api("GET", `/v1/accounts/-/entries?id=ann&limit=500${query}`)).body;

    return Object.assign(world, {
      at(ms) {
        now = start + ms;
      },
      iso: (ms) => new Date(start + ms).toISOString(),
      ms: (ms) => start + ms,
      seconds: (ms) => (start + ms) / 1000,
      view,
      listed,
      spend: onAnn("spend"),
      hold: onAnn("holds"),
      adjust: onAnn("adjust", { reason: "goodwill" }),
      send: post,
      giveBack: (spend, amount, key) => post("accounts/-/returns?id=ann", { spend, amount }, key),
      end: (id, how, body) => post(`holds/${id}/${how}`, body),
      /** A commit's own writes, without the catch-up that follows it. Grants with the same dates are the same grant. */
      async commit(changes, account = "ann") {
        const grants = changes.map((each) => ({ id: `g${each.expiresAt}`, unit: "points", source: "paid", ...each }));
        const amount = grants.reduce((sum, grant) => sum + grant.amount, 0);
        const entry = { key: `handler#${++keys}`, account, unit: "points", amount, reason: "grant", grants };
        expect(await transact(world.table, ledgerWrites(NO_CHANGES, [entry], ++now, { graceMs: DAY }))).toEqual([]);
      },
      /** Loses the account's item, and works it out again from its rows. */
      async rebuild(formerIds = []) {
        await transact(world.table, [{ Delete: { Key: totalsKey("ann") } }]);
        const standing = { sources: new Map(), formerIds, passes: [], waits: [], graceMs: 0 };
        const { writes } = await rebuild(world.table, "ann", standing, now);
        expect(await transact(world.table, writes)).toEqual([]);
      },
      /** A few large entries fill as many pages as 15,000 ordinary ones. The account does not count them. */
      async bury(account = "ann") {
        const filler = { account, unit: "minutes", amount: 0, kind: "spend", reason: "x".repeat(350_000) };
        for (const _ of times(24, () => 0))
          await transact(world.table, [entryWrite({ ...filler, key: `request#${++keys}` }, ++now, 0)]);
      },
      history: async () => (await listed()).data.map(({ kind, amount }) => `${kind} ${amount}`).toReversed(),
      async problems() {
        const [found, counts] = [[], { accounts: 0, entries: 0, records: 0, busy: 0 }];
        for await (const each of audit({ table: world.table, rules: world.app.settings, counts })) found.push(each);
        return found;
      },
      /** The balance before anything is posted, then that the entries add up to it, and that the audit agrees. */
      async expectPoints(points) {
        expect((await view()).balances.points).toBe(points);
        const pages = [await listed("&unit=points")];
        while (pages[0].next) pages.unshift(await listed(`&unit=points&cursor=${pages[0].next}`));
        expect(pages.flatMap(({ data }) => data).reduce((sum, { amount }) => sum + amount, 0)).toBe(points);
        expect(await world.problems()).toEqual([]);
      },
    });
  };
}

export const statuses = (answers) => answers.map(({ status }) => status).toSorted();
export const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
