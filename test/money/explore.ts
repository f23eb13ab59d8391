import { Draw } from "../shops/draw.js";
import { shrink as shrinkBy } from "../shops/shrink.js";
import * as access from "./properties/access.js";
import * as apart from "./properties/apart.js";
import * as books from "./properties/books.js";
import * as idle from "./properties/idle.js";
import * as onePrice from "./properties/one-price.js";
import * as released from "./properties/released.js";
import * as repriced from "./properties/repriced.js";
import * as restored from "./properties/restored.js";
import * as restoredLate from "./properties/restored-late.js";
import * as value from "./properties/value.js";

export const PROPERTIES = {
  idle,
  "one-price": onePrice,
  apart,
  repriced,
  released,
  access,
  books,
  value,
  restored,
  "restored-late": restoredLate,
};

/** Through JSON, which drops the fields that were not drawn. */
export const historyOf = (name, seed) => JSON.parse(JSON.stringify(PROPERTIES[name].draw(new Draw(`${name} ${seed}`))));

export function failureOf(name, history) {
  return PROPERTIES[name].check(history).then(
    () => undefined,
    (error) => Object.assign(error, { check: error.check ?? error.message }),
  );
}

export const shrink = (name, history, failure) => shrinkBy(history, failure, (smaller) => failureOf(name, smaller));

export function reportOf(name, seed, { history, failure }) {
  const { shop, terms = {} } = history;
  return [
    `${name} fails with the seed ${seed}. ${failure.name === "Violation" ? failure.message : failure.stack}`,
    `The shop is ${JSON.stringify(shop)}, and its catalog has ${JSON.stringify(terms)}.`,
    ...(failure.story ?? []),
    ...(failure.ledger?.length > 0 ? ["The ledger has:", ...failure.ledger] : []),
    `To see it again: MONEY_SEED=${seed} npm run money -- ${name}`,
  ].join("\n");
}

/** `MONEY_SEED` alone runs that one history. With `MONEY_HISTORIES`, it is the first of so many. */
export function seedsFrom({ MONEY_SEED, MONEY_HISTORIES }, { first = 1, count }) {
  const [from, length] = [Number(MONEY_SEED ?? first), Number(MONEY_HISTORIES ?? (MONEY_SEED ? 1 : count))];
  if (!Number.isSafeInteger(from) || !Number.isSafeInteger(length) || length < 1)
    throw new Error("MONEY_SEED must be a whole number, and MONEY_HISTORIES one above zero.");
  return Array.from({ length }, (_, at) => from + at);
}

/** Throws the report of the first history that fails. */
export async function requireProperty(name, seeds) {
  for (const seed of seeds) {
    const history = historyOf(name, seed);
    const failure = await failureOf(name, history);
    if (failure) throw new Error(reportOf(name, seed, await shrink(name, history, failure)));
  }
}
