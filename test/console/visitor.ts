import axe from "axe-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium, loaded } from "./chromium.js";

const LOOKS = {
  light: ["light", 1280],
  dark: ["dark", 1280],
  narrow: ["light", 360],
};

/** The function that it returns opens a link in a new profile, and fails the test if the page errs or calls out. */
export function useBrowser() {
  let browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  return async (link, path = "/") => {
    const { origin, hash } = new URL(link);
    const page = await browser.newPage();
    const faults = [];
    page.on("pageerror", ({ message }) => faults.push(message));
    // A refusal is logged too. A breach of the content security policy is logged in other words.
    page.on("console", (line) => /^Failed to load resource/.test(line.text()) || faults.push(line.text()));
    page.on("request", (request) => new URL(request.url()).origin === origin || faults.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(origin + path + hash);
    await loaded(page);

    const dialog = page.getByRole("dialog");
    const button = (name, within = page) => within.getByRole("button", { name, exact: true });
    const sees = (text, within = page) => within.getByText(text).first().waitFor();
    return {
      ...{ page, dialog, button, sees },
      follow: (name) => page.getByRole("link", { name, exact: true }).first().click(),
      async search(text) {
        await page.getByRole("searchbox").fill(text);
        await page.keyboard.press("Enter");
      },
      /** Confirms the open dialog's preview, waits for its result, and closes it. */
      async confirm(label, result) {
        await button(label, dialog).click();
        await sees(result, dialog);
        await button("Close", dialog).click();
      },
      /** axe finds nothing, and nothing sticks out of the window, in each look. */
      async checkLooks() {
        await loaded(page);
        if (!(await page.evaluate("window.axe !== undefined"))) await page.evaluate(axe.source);
        for (const [look, [colorScheme, width]] of Object.entries(LOOKS)) {
          await Promise.all([page.emulateMedia({ colorScheme }), page.setViewportSize({ width, height: 800 })]);
          // Only colours differ in the dark.
          const options = {
            preload: false,
            resultTypes: ["violations"],
            ...(look === "dark" && { runOnly: ["color-contrast"] }),
          };
          const { violations } = await page.evaluate((given) => window.axe.run(given), options);
          const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
          expect(found, `${page.url()}, ${look}`).toEqual([]);
          expect(await page.evaluate("document.documentElement.scrollWidth"), page.url()).toBeLessThanOrEqual(width);
        }
        await page.setViewportSize({ width: 1280, height: 800 });
      },
    };
  };
}
