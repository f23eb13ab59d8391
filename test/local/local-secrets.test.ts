import { rmSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { checkSecrets, generateSecrets } from "../../lib/local/local-secrets.js";
import { scratchFolder } from "../infra/scratch.js";

const { folder, write } = scratchFolder();

describe("the runner's secrets", () => {
  it.each([
    ["STRIPE_WEBHOOK_SECRET", "whsec_", "must start with whsec_"],
    ["STRIPE_WEBHOOK_SECRET", "whsec_good,we_123", "must start with whsec_"],
    ["PAIDONCE_NOTIFY_SECRET", "YWJj", "must be whsec_ and then base64"],
    ["PAIDONCE_NOTIFY_SECRET", "whsec_not-base64!", "must be whsec_ and then base64"],
    ["STRIPE_API_KEY", "pk_test_123", "must start with rk_test_ or sk_test_"],
    ["STRIPE_API_KEY", "rk_live_123", "must start with rk_test_ or sk_test_, since the mode is test"],
  ])("refuses %s=%s", (name, value, rule) => {
    expect(() => checkSecrets({ [name]: value }, "test")).toThrow(`${name} ${rule}`);
  });

  it("refuses one value for two tokens", () => {
    expect(() => checkSecrets({ PAIDONCE_API_TOKEN: "a,b", PAIDONCE_READ_TOKEN: "b" }, "test")).toThrow(
      "must all differ",
    );
  });

  it("takes secrets as they are pasted, and counts only the others as generated", () => {
    const env = { STRIPE_WEBHOOK_SECRET: '"whsec_a", whsec_b\r\n', STRIPE_API_KEY: " rk_live_1\n" };
    checkSecrets(env, "live");
    const generated = generateSecrets(env, undefined);
    expect(Object.keys(generated)).toEqual([
      "PAIDONCE_API_TOKEN",
      "PAIDONCE_READ_TOKEN",
      "PAIDONCE_SPEND_TOKEN",
      "PAIDONCE_NOTIFY_SECRET",
    ]);
  });

  it("generates secrets that it would accept, and keeps them in the data folder", () => {
    write("PAIDONCE_API_TOKEN", "saved-in-an-editor\n");
    const generated = generateSecrets({}, folder);
    expect(() => checkSecrets(generated, "test")).not.toThrow();
    expect(generateSecrets({}, folder)).toEqual({ ...generated, PAIDONCE_API_TOKEN: "saved-in-an-editor" });
  });

  it.each([
    ["PAIDONCE_API_TOKEN", "\n"],
    ["PAIDONCE_NOTIFY_SECRET", "whsec_not-base64!"],
  ])("names the file when the kept %s has been spoiled", (name, text) => {
    const file = write(name, text);
    expect(() => generateSecrets({}, folder)).toThrow(`${file} holds no usable secret.`);
    rmSync(file);
    expect(generateSecrets({}, folder)[name]).toMatch(/^\S{48,}$/);
  });
});
