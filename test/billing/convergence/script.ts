import { stripeEvent } from "../../../lib/testing/stripe-events.js";
import { seeded } from "../../simulation/scheduler.js";

export const [HOUR, DAY] = [3600, 86_400];
/** From here, stories reach month ends, February and a midnight. */
export const START = Date.parse("2027-01-30T23:59:30Z") / 1000;
export const ACCOUNTS = ["ann", "bo"];
export const CUSTOMERS = ["cus_1", "cus_2"];

export const cutOff = (list) => ({ ...list, data: list.data.slice(0, 1), has_more: true });

/** Seeded choices, and the events that a story has sent so far. */
export class Script {
  now = START;
  events = [];
  /** Each object as Stripe held it, and since when. */
  states = [];
  /** By Session. */
  lineItems = new Map();
  /** Every id that a purchase could be looked up by. */
  ids = ["o1", "o2"];
  #objects = 0;

  constructor(seed) {
    this.random = seeded(`events ${seed}`);
  }

  pick(...values) {
    return values[Math.floor(this.random() * values.length)];
  }

  chance(share) {
    return this.random() < share;
  }

  /** From none to `most` times. */
  repeat(most, act) {
    for (let left = Math.floor(this.random() * (most + 1)); left > 0; left--) act();
  }

  shuffled(list) {
    const keyed = list.map((each) => [this.random(), each]);
    return keyed.sort(([a], [b]) => a - b).map(([, each]) => each);
  }

  /** Often no time at all. */
  wait() {
    this.now += this.pick(0, 0, 0, 1, 45, HOUR, 3 * DAY);
  }

  fresh(prefix) {
    const id = `${prefix}_${++this.#objects}`;
    if (["cs", "pi", "ch", "in"].includes(prefix)) this.ids.push(id);
    return { id, created: this.now };
  }

  /** Event ids are in no order, as Stripe's are. An event may show less than the object holds. */
  send(type, object, fields, shown = object) {
    const id = `evt_${Math.floor(this.random() * 900 + 100)}_${this.events.length}`;
    this.events.push(stripeEvent(type, shown, { id, created: this.now, ...fields }));
    this.states.push({ at: this.now, object: { ...object } });
    return object;
  }

  /** Each of the fields, or not. */
  some(choices) {
    const chosen = Object.entries(choices).filter(() => this.chance(0.6));
    return Object.fromEntries(chosen.map(([name, values]) => [name, this.pick(...values)]));
  }
}
