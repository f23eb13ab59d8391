import { describe, it } from "vitest";
import { factsOf } from "../../lib/stripe/facts.js";
import { newBookkeeper, rulesOf } from "../billing/bookkeeper.js";
import { STORIES } from "./all.js";
import { assertEnding, isLink, ordersOf, shapesOf } from "./story.js";

/** The orders that `npm test` takes. The slow tests take all the others. */
export const isQuick = (position) => position < 2 || position % 17 === 5;

async function tell(story, rules, shape, steps, options) {
  const books = newBookkeeper(rules, options);
  try {
    for (const step of steps) isLink(step) ? books.link(step.customer, step.account) : books.deliver(step);
    await assertEnding(story, books);
  } catch (error) {
    error.message += `\nIn the ${shape} shape, after: ${steps.map((step) => step.type ?? "link").join(", ")}`;
    throw error;
  }
}

function readingOf(steps, { metadataKeys: keys }) {
  const read = (event) => factsOf(event.data.object, { keys, atSeconds: event.created, event });
  return JSON.stringify(steps.map((step) => (isLink(step) ? step : [step.id, read(step)])));
}

/** Tells each story in those of its orders whose position `isTaken`. */
export function describeStories(isTaken) {
  describe.each(Object.entries(STORIES))("%s, in any order and either shape", (_, stories) => {
    it.each(stories.map((story) => [story.name, story]))("%s", async (_name, story) => {
      const rules = rulesOf(story.config);
      // The rules see only facts, so a shape that reads as the same facts would repeat the same runs.
      const distinct = new Map(shapesOf(story).map((shaped) => [readingOf(shaped[1], rules), shaped]));
      for (const [shape, steps] of distinct.values()) {
        // Finding out which records to read takes most of the time, so only the quick orders do.
        for (const [n, order] of ordersOf(steps).entries())
          if (isTaken(n)) await tell(story, rules, shape, order, { readsAhead: !isQuick(n) });
      }
    });
  });
}
