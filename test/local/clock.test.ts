import { writeFileSync } from "node:fs";
import { setImmediate as turn } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { functionClock } from "../../lib/aws/clock.js";
import { openClock } from "../../lib/local/clock.js";
import { startGateway } from "../../lib/local/gateway.js";
import { pausable } from "../../lib/local/pause.js";
import { futureTime } from "../../lib/operations/times.js";
import { scratchFolder } from "../infra/scratch.js";

const START = Date.parse("2027-01-01T00:00:00Z");
const DAY_MS = 86_400_000;
const { folder } = scratchFolder();

function clockAtStart() {
  vi.useFakeTimers({ toFake: ["Date"], now: START });
  onTestFinished(() => void vi.useRealTimers());
  writeFileSync(`${folder}/clock.json`, '{"aheadMs":0}');
  return openClock(folder);
}

async function route(clock) {
  const local = { runnerFile: "", clock, tokens: async () => ["token"], moveTo: async (ms) => clock.reach(ms) };
  const gateway = await startGateway(0, async () => ({}), local);
  onTestFinished(() => gateway.close());
  return async (method, body, token = "token") => {
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(`${gateway.url}/local/clock`, { method, body, headers });
    return { status: response.status, body: await response.json() };
  };
}

describe("the local clock", () => {
  it("runs on from where it was moved, also after a restart, and never goes back", () => {
    const clock = clockAtStart();
    clock.reach(START + 31 * DAY_MS);
    clock.reach(START + DAY_MS);
    vi.setSystemTime(START + 5000);
    expect([clock.now(), openClock(folder).now()]).toEqual(Array(2).fill(START + 31 * DAY_MS + 5000));
    expect(clock.realNow()).toBe(START + 5000);
  });

  it("does not exist for a function outside the runner's threads", () => {
    clockAtStart().reach(START + DAY_MS);
    expect(functionClock()).toEqual({ now: Date.now });
  });

  it.each(["", "{}", '{"aheadMs":-1}'])("refuses to start from the file %j, which would turn it back", (text) => {
    writeFileSync(`${folder}/clock.json`, text);
    expect(() => openClock(folder)).toThrow(/Cannot read the clock in .*clock.json/);
  });

  it("is read and moved over HTTP", async () => {
    const call = await route(clockAtStart());
    const moved = { status: 200, body: { now: "2027-02-01T00:00:00.000Z" } };
    expect(await call("POST", '{"now":"2027-02-01T09:00:00+09:00"}')).toEqual(moved);
    expect(await call("GET")).toEqual(moved);
  });

  it.each([
    ["POST", '{"now":"2028-01-01T00:00:00Z"}', "other", 401, /token is not this deployment/],
    ["GET", undefined, "", 401, /Bearer/],
    ["PUT", "{}", "token", 405, /POST moves it/],
    ["POST", '{"now":"2026-12-31T23:59:59Z"}', "token", 400, /never goes back.*2027-01-01T00:00:00/],
    ["POST", '{"now":"2207-01-01T00:00:00Z"}', "token", 400, /at most 100 years/],
    ["POST", '{"now":"2028-01-01"}', "token", 400, /no time zone/],
    ["POST", '{"now":1900000000}', "token", 400, /as text/],
    ["POST", "null", "token", 400, /not a JSON object/],
  ])("stays where it is for %s %s with the token %j", async (method, body, token, status, message) => {
    const clock = clockAtStart();
    const answer = await (await route(clock))(method, body, token);
    expect(answer).toMatchObject({ status, body: { error: { message: expect.stringMatching(message) } } });
    expect(clock.now()).toBe(START);
  });
});

describe("a move of the clock", () => {
  it("waits for running workers, even one that fails, and holds new ones back", async () => {
    const [workers, order] = [pausable(), []];
    let fail;
    const first = workers.run(() => new Promise((_, reject) => (fail = reject))).catch(() => "failed");
    const move = workers.pauseFor(() => order.push("move"));
    const second = workers.run(async () => order.push("second"));
    await turn();
    expect(order).toEqual([]);
    fail(new Error("timed out"));
    await Promise.all([first, move, second]);
    expect(order).toEqual(["move", "second"]);
  });
});

describe("the argument of `advance`", () => {
  const from = Date.parse("2028-01-31T12:00:00Z");

  it.each([
    ["31d", "2028-03-02T12:00Z"],
    ["+1 day 2h", "2028-02-01T14:00Z"],
    ["1m", "2028-01-31T12:01Z"],
    ["1mo", "2028-02-29T12:00Z"],
    [" ２ Months ", "2028-03-31T12:00Z"],
    ["1y", "2029-01-31T12:00Z"],
    ["2030-01-01 09:00 +09:00", "2030-01-01T00:00Z"],
  ])("reads %j", (text, time) => {
    expect(futureTime({ inbox: { now: () => from } }, text)).toBe(Date.parse(time));
  });

  it("reads a bare date in the deployment's zone", () => {
    expect(futureTime({ inbox: { now: () => from }, timeZone: "Asia/Tokyo" }, "2030-01-01")).toBe(
      Date.parse("2029-12-31T15:00Z"),
    );
  });

  it.each([
    ["-3d", /goes forward/],
    ["3 days ago", /goes forward/],
    ["0d", /goes forward/],
    ["31", /such as 90m/],
    ["1M", /1mo/],
    ["2030-01-01", /no time zone/],
  ])("refuses %j", (text, message) => {
    expect(() => futureTime({ inbox: { now: () => from } }, text)).toThrow(message);
  });
});
