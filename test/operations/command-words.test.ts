import { expect, it } from "vitest";
import { commandWords } from "../../lib/operations/command-words.js";

it.each([
  [{ action: "storeKey", why: "Because:" }, "secret set stripe-key"],
  [{ action: "void", id: "pi_1" }, "void pi_1 --reason REASON"],
  [{ action: "assign", id: "pi_1", askFor: ["sku", "quantity"] }, "assign pi_1 --sku SKU --quantity N"],
  [{ action: "replay", ids: ["evt_1", "evt_2"] }, "replay evt_1 evt_2"],
  [{ action: "redrive", queue: "events" }, "redrive"],
  [{ action: "redrive", queue: "outbox" }, "redrive --outbox"],
  [{ action: "resend", state: "failed", kind: "job", target: "mail" }, "outbox resend --state failed --job mail"],
  [{ action: "enable", kind: "notification", target: "shop" }, "outbox enable --destination shop"],
  [{ action: "reconcile", beforeInstallation: false, maxReads: 9, fix: true }, "reconcile --max-reads 9 --fix"],
])("spells %j as a command", (step, expected) => {
  expect(commandWords(step).join(" ")).toBe(expected);
});
