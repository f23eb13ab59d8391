import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
/** So that the browser itself calls no other host. */
const QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];

export function launchChromium() {
  const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
  const executablePath = process.env.CHROMIUM || onPath.find((file) => existsSync(file));
  if (!executablePath) throw new Error("Chromium is not on the PATH. Install it, or name its file in CHROMIUM.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--no-first-run", ...QUIET] });
}

/** Waits until the page has all that it asked for. */
export const loaded = (page) =>
  page.waitForFunction(() => document.querySelector("h1") && !document.querySelector("progress, [aria-busy=true]"));
