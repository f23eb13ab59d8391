import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { DEFAULT_CONFIG } from "./flags.js";
import { invocation } from "./hints.js";
import { CliError, print, printable } from "./output.js";

/** It is both TypeScript and JavaScript. Its example handler is off, since it would give credits away. */
const STARTER = `import { defineConfig } from "paidonce/config";

export default defineConfig({
  // What each product grants. Replace the price ids with yours, from Stripe's test mode and its live mode.
  catalog: {
    "pack-100": { prices: ["price_pack"], credits: { points: 100 } },
    pro: { prices: ["price_pro"], credits: { points: 500 }, entitlements: ["pro"] },
  },

  // Rules of your own. A key takes effect once, ever, so this example is one bonus for each account.
  handlers: {
    // "purchase.paid": ({ data }) => ({ type: "credit", key: \`welcome:\${data.account}\`, unit: "points", amount: 20 }),
  },
});
`;

export async function init({ config }: { readonly config: string }): Promise<void> {
  if (!/\.m?[jt]s$/.test(config)) {
    throw new CliError("usage", `--config names the file to write, which ends in .ts or .js. Received "${config}".`);
  }
  await mkdir(dirname(config), { recursive: true });
  // One exclusive call: after a separate check, a file could still appear, or a link lead to another.
  await writeFile(config, STARTER, { flag: "wx" }).catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== "EEXIST") throw cause;
    throw new CliError("failed", `${config} already exists, and was left as it is. Edit it, or give another --config.`);
  });
  const dev = invocation("dev", config === DEFAULT_CONFIG ? {} : { config });
  print(printable(`Wrote ${config}.`), printable(`Next: put your products in its catalog, and try it with ${dev}`));
}
