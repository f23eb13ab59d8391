import { createHash } from "node:crypto";
import { wireOf } from "./wire.js";

export const total = (items, amountOf) => items.reduce((sum, item) => sum + amountOf(item), 0);

/** Each customer's account. Two customers pay for Ann's. */
export const OWNERS = { ann: "ann", amy: "ann", bob: "bob" };

/** Begins an id, so that ids do not sort by age, as Stripe's do not. */
const scatter = (text) => createHash("sha1").update(text).digest("hex").slice(0, 2);

/** A seller's Stripe account: its clock, its objects, and its events. */
export class StripeAccount {
  objects = new Map();
  customers = new Map();
  /** Oldest first, each as `{ at, name, subject, event }`. */
  log = [];
  #timers = [];

  constructor({ startsOn = "2027-01-10", mode = "flexible", cancelsUnpaid, byCustomer }, tell = () => {}) {
    const start = Date.parse(`${startsOn}T12:00:00Z`) / 1000;
    Object.assign(this, { start, time: start, mode, cancelsUnpaid, byCustomer, tell });
  }

  /** Stripe shows whole seconds, so things that happen in one second have no order. */
  get now() {
    return Math.floor(this.time);
  }

  customer(name = "ann") {
    if (!this.customers.has(name)) {
      const id = `cus_${name}`;
      const account = this.byCustomer ? id : OWNERS[name];
      this.customers.set(name, {
        name,
        id,
        account,
        balance: 0,
        method: "card",
        percentOff: 0,
        billed: 0,
        made: new Map(),
      });
    }
    return this.customers.get(name);
  }

  /** One customer's ids do not depend on another's. */
  create(kind, prefix, customer, fields) {
    const made = this.all(kind, customer);
    const name = `${customer.name}${made.length + 1}`;
    const id = `${prefix}_${scatter(`${kind} ${name}`)}${name}`;
    const object = { kind, id, customer, created: this.now, events: 0, ...fields };
    made.push(object);
    this.objects.set(id, object);
    return object;
  }

  /** Oldest first. */
  all(kind, customer) {
    if (!customer.made.has(kind)) customer.made.set(kind, []);
    return customer.made.get(kind);
  }

  emit(type, subject, previous_attributes) {
    const name = `${subject.id}_${++subject.events}`;
    const event = {
      id: `evt_${scatter(name)}${name}`,
      object: "event",
      api_version: "2025-10-29.clover",
      type,
      created: this.now,
      livemode: false,
      data: { object: wireOf(subject), previous_attributes },
    };
    this.log.push({ at: this.time, name, subject, event });
  }

  schedule(at, run) {
    this.#timers.push({ at, run });
    this.#timers.sort((a, b) => a.at - b.at);
  }

  after(seconds, run) {
    this.schedule(this.time + seconds, run);
  }

  /** As soon as what is under way has ended, and before anything else of this moment. */
  soon(run) {
    this.schedule(0, run);
  }

  get nextAt() {
    return Math.max(this.time, this.#timers[0]?.at ?? Infinity);
  }

  runUntil(end) {
    while (this.nextAt <= end) {
      this.time = this.nextAt;
      this.#timers.shift().run();
    }
    this.time = Math.max(this.time, end);
  }
}
