import { consoleOn } from "./client.js";

/** Reads what every page reads, and previews the changes that need no Stripe key. A failure is thrown. */
export async function browse(context, account) {
  const stripe = () => Promise.reject(new Error("No key."));
  const { view, preview, send } = await consoleOn({ operator: "kim", stripe, ...context }, { canChange: false });
  const month = new Date(context.inbox.now()).toISOString().slice(0, 7);
  for (const name of ["session", "health", "journal", "rows"]) await view(name);
  for (const name of ["account", "entries", "history", "sales"]) await view(name, { id: account });
  await view("activity", { range: "30d" });
  await view("search", { q: account });
  await view("report", { month });
  for (const sheet of ["entries", "money", "purchases", "balances"])
    await (await send(`download?sheet=${sheet}&month=${month}`)).text();

  const [[event], [row]] = [(await view("events")).items, (await view("rows", { state: "sent" })).items];
  const [{ purchaseId }] = (await view("sales", { id: account })).purchases;
  for (const name of ["event", "payload"]) await view(name, { id: event.id });
  for (const name of ["row", "rowData"]) await view(name, { id: row.id });
  await view("trail", { id: purchaseId });

  await preview("adjust", { account, unit: "points", amount: "5", reason: "goodwill" });
  await preview("entitle", { account, entitlement: "pro" });
  await preview("erase", { account });
  await preview("void", { id: purchaseId, reason: "forged" });
  await preview("replay", { ids: [event.id] });
  await preview("resend", { ids: [row.id] });
  await preview("redrive", { queue: "events" });
}
