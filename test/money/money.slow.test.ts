import { test } from "vitest";
import { requireProperty, seedsFrom } from "./explore.js";

test.each([
  ["idle", 100],
  ["one-price", 100],
  ["apart", 40],
  ["repriced", 50],
  ["released", 40],
  ["access", 100],
  ["books", 40],
  ["value", 15],
  ["restored", 10],
  ["restored-late", 15],
])("%s holds in more histories", { timeout: 3_600_000 }, (name, count) =>
  requireProperty(name, seedsFrom(process.env, { first: 3, count })),
);
