import { consoleLink } from "../../../lib/cli/child.js";
import { postRequest } from "../../../lib/ledger/requests.js";
import { launchChromium, loaded } from "../../console/chromium.js";
import { seed, withShop } from "./books.js";
import { median } from "./statistics.js";

/** The page plots an account's latest 1,000 entries, so a longer history costs it no more. */
async function lengthen(table, account, adjustments) {
  const post = (idempotencyKey, kind, amount) =>
    postRequest(table, { kind, account, unit: "points", amount, reason: "bench", idempotencyKey }, Date.now());
  await post("funds", "adjust", adjustments);
  for (let made = 1; made < adjustments; made++) await post(`more-${made}`, "adjust", -1);
}

async function timeLoads(page, url, loads) {
  const times = [];
  for (let load = 0; load < loads; load++) {
    await page.goto("about:blank");
    const started = performance.now();
    await page.goto(url);
    await page.waitForFunction(
      () => document.querySelector("canvas") && document.querySelector("[aria-label=Entries] td"),
    );
    await loaded(page);
    times.push(performance.now() - started);
  }
  return { medianMs: median(times), slowestMs: Math.max(...times) };
}

/** An account's page in Chromium, for an ordinary buyer and for one with a long history. */
export function accountPage(rig, { entries, adjustments, loads }) {
  return withShop(rig, async ({ port, table, runner }) => {
    const browser = await launchChromium();
    try {
      const buyers = await seed(entries, port, table);
      await lengthen(table, "user_1", adjustments);
      const link = new URL(await consoleLink(runner));
      const page = await browser.newPage();
      await page.goto(`${link.origin}/account?id=user_2${link.hash}`);
      await loaded(page);
      const accounts = [];
      for (const [id, more] of Object.entries({ user_0: 0, user_1: adjustments })) {
        accounts.push({
          entries: entries / buyers + more,
          ...(await timeLoads(page, `${link.origin}/account?id=${id}`, loads)),
        });
      }
      return { entries, accounts };
    } finally {
      await browser.close();
    }
  });
}
