import { describe, expect, it } from "vitest";
import { withTables } from "./print.js";

describe("a part of the benchmark that runs alone", () => {
  const page = "<!-- bench: speed -->\n| What | ms | Floor |\n|---|---|---|\n| a | 1 |  |\n| c | 3 |  |\n\nText.\n";
  const rows = [
    ["What", "ms", "Floor"],
    ["b", "20", ""],
    ["c", "30", ""],
  ];

  it("leaves the other parts' rows in a table that they share", () => {
    expect(withTables(page, [{ name: "speed", labels: ["a", "b", "c", "d"], rows }])).toBe(
      page.replace("| c | 3 |", "| b | 20 |  |\n| c | 30 |"),
    );
  });

  it("replaces the whole of a table of its own", () => {
    expect(withTables(page, [{ name: "speed", rows }])).not.toContain("| a |");
  });
});
