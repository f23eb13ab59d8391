import { expect, it } from "vitest";
import { tickTexts } from "../../lib/console/time-text.js";

it("names a day once on an axis, by the deployment's zone", () => {
  const ticks = ["01T06", "01T12", "01T18", "02T00"].map((time) => Date.parse(`2027-03-${time}:00Z`));
  expect(tickTexts(ticks, "day", "Asia/Tokyo")).toEqual(["1 Mar", "", "2 Mar", ""]);
});
