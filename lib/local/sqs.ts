import { buildApp } from "fauxqs";
import { type Listener, LOOPBACK } from "./loopback.js";

// A file of its own, because fauxqs is an ES module only. bin/build.js has the CommonJS build leave this one to Node.

export async function startSqs(): Promise<Listener> {
  // fauxqs's own `startFauxqs` would listen on every interface.
  const app = buildApp({ logger: false });
  return { url: await app.listen({ host: LOOPBACK, port: 0 }), close: () => app.close() };
}
