import { onTestFinished } from "vitest";
import { href } from "../../lib/console/links.js";
import { startConsole } from "../../lib/console/server.js";

/** A console on the context that operations take, with a client that asks as its pages do. It lasts for one test. */
export async function consoleOn(operated, more = {}) {
  const context = { name: "a test", mode: "test", canChange: true, timeZone: "UTC", ...operated, ...more };
  context.command = (args) => ["paidonce", args].flat().join(" ");
  const running = await startConsole({ port: 0, connect: async () => context, explain: (error) => error.message });
  onTestFinished(() => running.close());
  const { url } = running;
  const headers = { authorization: `Bearer ${running.link.split("#token=")[1]}`, origin: url };
  const send = (path, body) =>
    fetch(`${url}/api/${path}`, { method: body ? "POST" : "GET", body: JSON.stringify(body), headers });
  /** The answer's last line. */
  const ask = async (path, body) => JSON.parse((await (await send(path, body)).text()).trim().split("\n").at(-1));
  const result = async (path, body) => {
    const line = await ask(path, body);
    if (line.problem) throw new Error(`${path}: ${line.problem.message}`);
    return line.result;
  };
  const preview = (name, input) => result(`preview/${name}`, input);
  const apply = ({ offer }) => result("apply", { ticket: offer.ticket });
  return {
    ...{ url, headers, send, ask, preview, apply },
    view: (name, query) => result(href(`view/${name}`, query)),
    change: async (name, input) => apply(await preview(name, input)),
  };
}
