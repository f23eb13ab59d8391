// The installed package serves the console's pages and data, from `paidonce dev` and from `paidonce console`.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";

const children = [];

/** Resolves to the command's output, once that holds a console's link. */
function start(...args) {
  const child = spawn("node_modules/.bin/paidonce", args, { stdio: ["ignore", "pipe", "inherit"], timeout: 300_000 });
  children.push({ child, closed: once(child, "close") });
  let output = "";
  return new Promise((resolve, reject) => {
    child.once("close", () => reject(new Error(`paidonce ${args[0]} ended. It printed:\n${output}`)));
    child.stdout.on("data", (more) => {
      output += more;
      if (/#token=\S+\s/.test(output)) resolve(output);
    });
  });
}

async function check(output) {
  const [, origin, token] = /(http:\S+)\/#token=([\w-]+)/.exec(output);
  const read = async (path) => {
    const response = await fetch(origin + path, { headers: { authorization: `Bearer ${token}` } });
    assert.equal(response.status, 200, path);
    return response.text();
  };
  assert.match(await read("/"), /src="\/main\.js"/);
  assert.match(await read("/main.js"), /Events by outcome/);
  assert.match(await read("/main.css"), /\.uplot/);
  assert.match(await read("/icon.svg"), /<svg/);
  assert.equal(JSON.parse(await read("/api/view/session")).result.mode, "test");
}

try {
  const banner = await start("dev", "--port", "0");
  await check(banner);
  await check(await start("console", "--port", /ready at http:\S+:(\d+)/.exec(banner)[1]));
  console.log("The console is served.");
} finally {
  for (const { child } of children) child.kill();
  await Promise.all(children.map(({ closed }) => closed));
}
