import { execFileSync } from "node:child_process";
import { constants } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createServer } from "node:tls";
import { LOOPBACK } from "../../../lib/local/loopback.js";

/** An engine behind TLS, with a certificate from `openssl`. Give a function the `url`, and `env` so that it trusts it. */
export async function startTls(rig, endpoint) {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(rig.outDir, name));
  const request = `req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=bench -addext subjectAltName=IP:${LOOPBACK}`;
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "pipe" });

  const open = new Set();
  let opened = 0;
  // With no tickets, no session is resumed: each connection costs a whole handshake.
  const options = { key: readFileSync(key), cert: readFileSync(cert), secureOptions: constants.SSL_OP_NO_TICKET };
  const server = createServer({ ...options, noDelay: true }, (caller) => {
    opened++;
    open.add(caller);
    const engine = connect({ host: LOOPBACK, port: Number(new URL(endpoint).port), noDelay: true });
    caller.pipe(engine).pipe(caller);
    caller.on("close", () => engine.destroy()).on("error", () => engine.destroy());
    engine.on("error", () => caller.destroy());
  });
  await once(server.listen(0, LOOPBACK), "listening");

  async function dropAll() {
    for (const caller of open) caller.destroy();
    open.clear();
    // So that the function has heard of it before its next call.
    await sleep(20);
  }
  rig.onClear(() => dropAll().then(() => server.close()));
  const url = `https://${LOOPBACK}:${server.address().port}`;
  return { url, env: { NODE_EXTRA_CA_CERTS: cert }, opened: () => opened, dropAll };
}
