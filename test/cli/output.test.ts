import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { build } from "esbuild";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { countOption } from "../../lib/cli/flags.js";
import { fitted, note, progress, report, table } from "../../lib/cli/output.js";
import { pacer } from "../../lib/operations/bulk.js";
import { checked, rate } from "../../lib/operations/inputs.js";
import { timeText } from "../../lib/operations/phrases.js";
import { pastTime } from "../../lib/operations/times.js";
import { paidonce } from "../runner.js";

const BIN = join(import.meta.dirname, "..", "..", "bin", "paidonce.ts");
const NOW = Date.parse("2026-03-10T12:00:00Z");

vi.mock("node:timers/promises", () => ({ setTimeout: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) }));

function frozen() {
  vi.useFakeTimers({ now: NOW });
  onTestFinished(() => vi.useRealTimers());
}

describe("a table", () => {
  it("wraps under its last column, or else under its margin, and breaks no id", () => {
    const words = "one two three four five six seven eight nine ten";
    expect(fitted([`  pi_1  ${words}`, "short"], 40)).toEqual([
      "  pi_1  one two three four five six",
      "        seven eight nine ten",
      "short",
    ]);
    const id = `cs_${"a".repeat(60)}`;
    expect(fitted([`  ${id}  paid in full`], 40)).toEqual([`  ${id}`, "      paid in full"]);
    expect(fitted([`  ${"x".repeat(30)}  its facts are recorded`], 40)).toEqual([
      `  ${"x".repeat(30)}`,
      "      its facts are recorded",
    ]);
    expect(fitted([words], 0)).toEqual([words]);
  });

  it("keeps every result and remark inside the terminal, but for a command to paste", () => {
    let written = "";
    const terminal = { isTTY: true, columns: 20, write: (more) => (written += more) };
    vi.spyOn(process, "stdout", "get").mockReturnValue(terminal);
    vi.spyOn(process, "stderr", "get").mockReturnValue(terminal);
    report({}, {}, () => ["Row 3: it has no amount.", "  npx paidonce show pi_123 --local"]);
    note("No key is stored in this stack.");
    vi.restoreAllMocks();
    expect(written).toBe(
      "Row 3: it has no\namount.\n  npx paidonce show pi_123 --local\nNo key is stored in\nthis stack.\n",
    );
  });

  it("aligns wide characters and numbers, and keeps users' text on its line", () => {
    const rows = [
      ["山田🎉", 5, "ok"],
      ["a\n\u001b[2J", -1200, undefined],
    ];
    expect(table(rows, ["WHO", "SUM", "NOTE"]).map(stripVTControlCharacters)).toEqual([
      "WHO                 SUM  NOTE",
      "山田🎉                5  ok",
      "a\\u000a\\u001b[2J  -1200  -",
    ]);
  });
});

describe("progress", () => {
  it.each([
    [false, "Done.\n"],
    [true, "1 of 2\r\u001b[KDone.\n"],
  ])("where standard error is a terminal (%s) writes %j", (isTTY, expected) => {
    frozen();
    let written = "";
    const write = (more) => {
      written += more;
    };
    const spy = vi.spyOn(process, "stderr", "get").mockReturnValue({ isTTY, columns: 80, write });
    progress("1 of 2");
    progress("2 of 2");
    note("Done.");
    spy.mockRestore();
    expect(written).toBe(expected);
  });
});

describe("options", () => {
  const timeOption = (typed) => pastTime({ inbox: Date }, typed, "since");
  const rateOption = (typed) => checked(rate(20), typed);

  it.each([
    ["2h", "2026-03-10T10:00:00Z"],
    [" ２ｈ ", "2026-03-10T10:00:00Z"],
    ["1h30m", "2026-03-10T10:30:00Z"],
    ["3 days ago", "2026-03-07T12:00:00Z"],
    ["1.5 Hours", "2026-03-10T10:30:00Z"],
    ["-1w", "2026-03-03T12:00:00Z"],
    ["now", "2026-03-10T12:00:00Z"],
    ["2026/3/1 9:00 +09:00", "2026-03-01T00:00:00Z"],
    ["Sunday 01 March, 2026 00:00:00 UTC", "2026-03-01T00:00:00Z"],
    ["Sun Mar  1 00:00:00 UTC 2026", "2026-03-01T00:00:00Z"],
    ["Sun, 1 Mar 2026 09:00:00 +0900", "2026-03-01T00:00:00Z"],
    ["Feb 28, 2026, 7:00 PM GMT-5", "2026-03-01T00:00:00Z"],
    ["1772323200", "2026-03-01T00:00:00Z"],
    ["1772323200000", "2026-03-01T00:00:00Z"],
  ])("read the time %j", (typed, expected) => {
    frozen();
    expect(timeText(timeOption(typed))).toBe(expected);
  });

  it.each([
    ["01/03/2026", "the year first"],
    ["Mar 1, 2026, 9:00 AM", "the zone"],
    ["Mar 1 09:00 UTC", "the year"],
    ["3M", "30m, 2h, 7d"],
    ["24", "30m, 2h, 7d"],
    ["yesterday", "30m, 2h, 7d"],
  ])("do not guess at the time %j", (typed, reason) => {
    expect(() => timeOption(typed)).toThrow(reason);
  });

  it("read rates and counts within their limits", () => {
    expect([...["20", "0.5", "5/s"].map(rateOption), countOption(9)(" 9 ")]).toEqual([20, 0.5, 5, 9]);
    for (const typed of ["0", "1,5", "1001", "", "-1"]) {
      expect(() => rateOption(typed)).toThrow("from 0.01 to 1000");
      expect(() => countOption(1000)(typed)).toThrow("from 1 to 1000");
    }
  });

  it("pace concurrent callers, with no burst after a pause", async () => {
    frozen();
    const pace = pacer(4);
    await pace();
    await vi.advanceTimersByTimeAsync(10_000);
    const turns = Promise.all([1, 2, 3].map(() => pace().then(() => Date.now() - NOW)));
    await vi.runAllTimersAsync();
    expect(await turns).toEqual([10_000, 10_250, 10_500]);
  });
});

describe("the frame", () => {
  it.each([
    [["--help"], 0],
    [["help", "setup"], 0],
    [["docter"], 2],
    [["secret"], 2],
    [["doctor", "--mode", "prod"], 2],
  ])("ends %j with %i", async (args, code) => {
    expect((await paidonce(args)).code).toBe(code);
  });

  it("gives a script a usage error as JSON", async () => {
    expect((await paidonce(["doctor", "--json", "--nope"])).json).toEqual({
      error: { code: "usage", message: expect.stringContaining("unknown option '--nope'") },
    });
  });

  it("is quiet about a pipe that was closed", async () => {
    const child = spawn(process.execPath, ["--import", "tsx", BIN, "--help"]);
    child.stdout.destroy();
    expect(await Promise.all([text(child.stderr), once(child, "close")])).toEqual(["", [0, null]]);
  });

  it("loads no SDK and no bundler before a command runs", async () => {
    const options = { bundle: true, packages: "external", platform: "node", format: "esm", write: false };
    const { inputs } = (await build({ ...options, entryPoints: [BIN], metafile: true })).metafile;
    const loaded = new Set(["bin/paidonce.ts"]);
    for (const file of loaded) {
      for (const { path, kind } of inputs[file]?.imports ?? []) if (kind === "import-statement") loaded.add(path);
    }
    expect(loaded).toContain("commander");
    expect([...loaded].filter((name) => /^(@aws|stripe$|esbuild|dynalite|fauxqs)/.test(name))).toEqual([]);
  });
});
