import { stripVTControlCharacters } from "node:util";
import { describe, expect, it } from "vitest";
import { banner } from "../../lib/cli/dev.js";
import { EVENT_TYPES } from "../../lib/stripe/event-list.js";

const url = "http://127.0.0.1:4242";
const shown = (generatedSecrets, mode = "test") =>
  stripVTControlCharacters(
    banner({
      url,
      generatedSecrets,
      mode,
      dataDir: undefined,
      consoleLink: "http://127.0.0.1:5000/#token=t",
    }),
  );

describe("the banner", () => {
  it("shows generated secrets, and how to use that of Stripe's CLI instead", () => {
    const text = shown({ STRIPE_WEBHOOK_SECRET: "whsec_made", PAIDONCE_API_TOKEN: "made" });
    expect(text).toContain("STRIPE_WEBHOOK_SECRET=whsec_made\n");
    expect(text).toContain('"Authorization: Bearer made"');
    expect(text).toContain("export STRIPE_WEBHOOK_SECRET=$(stripe listen --print-secret)");
  });

  it("gives the console's link after the runner's address, which programs take to be the first", () => {
    expect([...new Set(shown({}).match(/127\.0\.0\.1:\d+/g))]).toEqual(["127.0.0.1:4242", "127.0.0.1:5000"]);
    expect(shown({})).toContain("Open the console:\n  http://127.0.0.1:5000/#token=t\n");
  });

  it("names the variable of a token that was given, and asks for no restart", () => {
    expect(shown({})).toContain('"Authorization: Bearer $PAIDONCE_API_TOKEN"');
    expect(shown({})).not.toMatch(/Generated|--print-secret/);
  });

  it("forwards the types that an endpoint should send, in the runner's mode", () => {
    expect(shown({})).toContain(`stripe listen --forward-to ${url}/webhook \\\n    --events ${EVENT_TYPES.join()}\n`);
    expect(shown({}, "live")).toContain("stripe listen --live --forward-to");
  });
});
