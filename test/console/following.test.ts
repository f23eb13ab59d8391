import { describe, expect, it, onTestFinished, vi } from "vitest";
import { pinDeployment } from "../../lib/aws/deployment.js";
import { connect } from "../../lib/cli/connect.js";
import { following } from "../../lib/cli/console.js";
import { settingsOf } from "../../lib/config/settings.js";
import { HEARTBEAT_MS } from "../../lib/console/protocol.js";
import { stacks } from "../cli/stack.js";
import { consoleOn } from "./client.js";
import { useShops } from "./shop.js";

const deploy = stacks();
const newShop = useShops();

function fake(...toFake) {
  vi.useFakeTimers({ toFake });
  onTestFinished(() => vi.useRealTimers());
}

describe("a console", () => {
  it("follows its stack to a restored table, and goes on while CloudFormation fails", async () => {
    const [{ env, cloud, outputs, table }, restored] = [await deploy(), await deploy()];
    for (const each of [table, restored.table]) await pinDeployment(each, settingsOf({ catalog: {} }), Date.now());
    for (const [name, value] of Object.entries({ ...env, AWS_PROFILE: undefined })) vi.stubEnv(name, value);
    onTestFinished(() => vi.unstubAllEnvs());
    fake("Date");
    const flags = { mode: "test", consolePort: 0 };
    const current = following(flags, await connect(flags));
    const aMinuteLater = () => vi.advanceTimersByTime(60_000) && current();
    const first = await current();
    expect(cloud.asked).toHaveLength(1);
    expect(await aMinuteLater()).toBe(first);

    outputs.TableName = restored.table.name;
    cloud.refusal = ["AccessDenied", "No."];
    expect(await aMinuteLater()).toBe(first);
    cloud.refusal = undefined;
    expect((await aMinuteLater()).table.name).toBe(restored.table.name);
  });

  it("keeps a page waiting through long work", async () => {
    let asked = false;
    const send = () => new Promise(() => (asked = true));
    const { send: ask } = await consoleOn({ table: { client: { send } } });
    fake("setInterval", "clearInterval");
    const answer = ask("view/session");
    await vi.waitUntil(() => asked, { timeout: 30_000 });
    vi.advanceTimersByTime(HEARTBEAT_MS);
    const { value } = await (await answer).body.getReader().read();
    expect(Buffer.from(value).toString()).toMatch(/^\n+$/);
  });

  it("says that a change's outcome is unknown when the table stops answering", async () => {
    const { preview, ask, apply, points, table } = await newShop();
    const shown = await preview("adjust", { account: "ann", unit: "points", amount: "25", reason: "An outage" });
    const send = vi.spyOn(table.client, "send").mockRejectedValue(new Error("Timed out"));
    const { problem } = await ask("apply", { ticket: shown.offer.ticket });
    send.mockRestore();
    expect(problem.message).toMatch(/^Timed out\. It is not known whether the change was made/);
    await apply(shown);
    expect(await points("ann")).toBe(125);
  });
});
