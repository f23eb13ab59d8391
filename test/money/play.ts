import { configOf } from "../shops/catalog.js";
import { apiOf, sentBy } from "../shops/endpoint.js";
import { StripeAccount } from "../shops/stripe/account.js";
import { DAY, HOUR } from "../shops/stripe/prices.js";
import { cancel, hasEnded } from "../shops/stripe/subscriptions.js";
import { inSimulatedTime, seeded, Violation } from "../simulation/scheduler.js";
import { auditProblems } from "./operator.js";
import { Product } from "./product.js";
import { STEPS } from "./steps.js";

const ACCOUNT = "ann";
const LATENESS = [0, 0, 0, 1, 2, 30, HOUR, 3 * HOUR, DAY, 3 * DAY];
/** Longer than a year's last month can be usable, at two periods of a year each. */
const UNTIL_ALL_EXPIRE = 800 * DAY;

/** One account's life, at Stripe and in the product. All of its Stripe customers name that account. */
class World {
  story = [];
  /** For each pack and paid line: the catalog's terms when it was paid, or last repriced. */
  soldOn = new Map();
  voided = new Set();
  #agenda = [];
  #logged = 0;

  constructor({ shop, terms = {} }, Made, steps) {
    this.stripe = new StripeAccount(shop, (text) => this.tell(text));
    const api = apiOf(this.stripe, shop);
    this.product = new Made(shop.hasKey && ((_what, call) => call(api)), () => this.stripe.now * 1000);
    Object.assign(this, { shop, terms, steps, start: this.stripe.start });
  }

  deploy() {
    return this.product.deploy(configOf(this.shop, this.terms, this.start));
  }

  tell = (text) => {
    this.story.push(`${new Date(this.stripe.now * 1000).toISOString().slice(0, 19).replace("T", " ")}  ${text}`);
  };

  all(kind) {
    return [...this.stripe.customers.values()].flatMap((customer) => this.stripe.all(kind, customer));
  }

  later(at, run, isEvent) {
    this.#agenda.push({ at, run, isEvent });
    this.#agenda.sort((a, b) => a.at - b.at);
  }

  /** An event's fate depends on its id alone, so it is the same in every history that has that event. */
  #send() {
    const sent = sentBy(this.stripe, this.shop, this.#logged);
    this.#logged = this.stripe.log.length;
    for (const { name, event } of sent) {
      const random = seeded(`${this.shop.disorder} evt_${name}`);
      const lateness = () => (this.shop.disorder ? LATENESS[Math.floor(random() * LATENESS.length)] : 0);
      const deliver = () => {
        const isTold = this.stripe.now > event.created && !event.type.startsWith("payment_intent");
        if (isTold) this.tell(`    (${event.type} of ${event.data.object.id} arrives)`);
        return this.product.deliver(event);
      };
      const at = event.created + lateness();
      this.later(at, deliver, true);
      if (this.shop.disorder && random() < 0.1) this.later(at + lateness(), () => this.product.deliver(event));
    }
  }

  async runUntil(end) {
    for (;;) {
      this.#send();
      const at = Math.min(this.stripe.nextAt, this.#agenda[0]?.at ?? Infinity);
      if (at > end) break;
      const isStripes = this.stripe.nextAt === at;
      this.stripe.runUntil(at);
      if (!isStripes) await this.#agenda.shift().run();
    }
    this.stripe.runUntil(end);
  }

  /** Every event that is on its way arrives now. */
  async catchUp() {
    await this.runUntil(this.stripe.time);
    for (const each of this.#agenda.filter(({ isEvent }) => isEvent)) {
      this.#agenda.splice(this.#agenda.indexOf(each), 1);
      await each.run();
    }
    const paid = this.all("invoice").flatMap(({ status, lines }) => (status === "paid" ? lines : []));
    for (const line of [...this.all("sale").filter(({ paidAt }) => paidAt), ...paid])
      if (!this.soldOn.has(line)) this.soldOn.set(line, this.terms);
  }

  async act(step) {
    const customer = this.stripe.customer(step.by);
    await this.steps[step.does](this, customer, step);
    if (step.namedBy === "link") await this.product.link(customer);
    await this.runUntil(this.stripe.time);
  }

  async wait(seconds) {
    await this.runUntil(this.stripe.time + seconds);
    await this.catchUp();
  }

  /** The account, if all events have arrived. */
  async look() {
    return this.#agenda.some(({ isEvent }) => isEvent) ? undefined : this.product.account(ACCOUNT);
  }

  /** Every subscription stops, and what was under way at Stripe ends. */
  async close() {
    await this.wait(1);
    for (const each of this.all("subscription")) if (!hasEnded(each)) cancel(this.stripe, each);
    await this.wait(1);
  }

  async outliveCredits() {
    await this.wait(UNTIL_ALL_EXPIRE);
    await this.product.sweep();
    return { ...(await this.look()), entries: await this.product.entries(ACCOUNT) };
  }

  require(holds, check, detail) {
    if (!holds) throw new Violation(check, detail);
  }
}

/**
 * Plays a history's steps, and then `finish(world)`, whose result it returns. `watch(account, world, moment)` sees the
 * account before and after each step, if all events have arrived by then. What is thrown has the `story` and the `ledger`.
 */
export async function play(history, { watch = () => {}, finish, Made = Product, steps = STEPS }) {
  const world = new World(history, Made, steps);
  const { product, stripe } = world;
  const clock = {
    get now() {
      return stripe.now * 1000;
    },
    // A command sleeps while it waits for the consumer. No deadline passes, since no call takes any time.
    sleep: () => product.drain(),
    after() {},
    cancel() {},
  };
  const show = async (moment) => {
    const account = await world.look();
    if (account) await watch(account, world, moment);
  };
  const noFetch = () => Promise.reject(new Error("Nothing is fetched."));
  try {
    return await inSimulatedTime(clock, 0, noFetch, async () => {
      await world.deploy();
      for (const step of history.steps) {
        await world.runUntil(Math.max(stripe.time, world.start + step.at));
        await show(`before ${step.at}`);
        if (step.does) await world.act(step);
        await show(`after ${step.at}`);
      }
      const result = await finish(world, show);
      const problems = await auditProblems(product);
      world.require(problems.length === 0, "audit", JSON.stringify(problems));
      return result;
    });
  } catch (error) {
    const entries = await product.entries(ACCOUNT).catch(() => []);
    const ledger = entries.map(({ createdAt, amount, reason, purchaseId = "" }) =>
      `${createdAt.slice(0, 19).replace("T", " ")}  ${amount} ${reason} ${purchaseId}`.trim(),
    );
    throw Object.assign(error, { story: world.story, ledger });
  }
}
