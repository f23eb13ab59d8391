import { AccountAuditor } from "./account-auditor.js";
import { Violation } from "./scheduler.js";

/** Checks on how the pipeline works. Breaking one need not cost money, since another guard may cover for it. */
export const PROTOCOL_CHECKS = ["stored once", "one owner", "queued", "one sender", "in time"];

const REFUSALS = {
  "put event": "the put's condition met a stored event",
  "claim event": "a claim was refused",
  "commit event": "a lost lease refused a commit",
  "commit key": "a used key dropped an effect",
  "commit payment": "a version check refused a commit",
  "commit subscription": "a version check refused a commit",
  "spend key": "a spend was repeated",
  "spend account": "a spend was refused",
  "commit account": "a commit met an account that was due",
  "lots account": "a catch-up was refused",
  "row claim outbox": "a claim of an outbox row was refused",
};

/** Looks at every atomic write to the table, the moment it is made. */
export class Auditor {
  /** The worker whose request is being applied. */
  writer = undefined;
  events = new Map();
  lowCrossings = 0;
  /** Called once a purchase has given points. */
  onFirstGrant = [];
  /** The most points that the time which an invoice hands back can have given. */
  mayTakeBeyond = () => 0;
  #entryKeys = new Set();
  #sums = new Map();
  /** The part of a purchase's sum that has expired. */
  #expired = new Map();
  /** And its months that are still to come. */
  #deferred = new Map();
  #totals = new Map();
  #owners = new Map();
  #accounts = new Map();

  constructor(scheduler, count, muted, lowBalance) {
    Object.assign(this, { scheduler, count, muted, lowBalance });
  }

  account(id) {
    if (!this.#accounts.has(id)) this.#accounts.set(id, new AccountAuditor(id, this));
    return this.#accounts.get(id);
  }

  accountIds() {
    return [...this.#totals.keys()];
  }

  require(holds, check, detail) {
    if (!holds && !this.muted.includes(check)) this.scheduler.fail(new Violation(check, detail));
  }

  refused(kind, partitionKeys) {
    for (const pk of partitionKeys) this.count(REFUSALS[`${kind} ${pk.split("#")[0]}`]);
  }

  acknowledged(id, queue) {
    this.require(this.events.has(id), "stored", `${id} got a 200 and is not in the table`);
    const isLeft = this.events.get(id)?.state === "received" && !queue.taken.has(id);
    this.require(!isLeft, "queued", `${id} got a 200 and has never had a message`);
  }

  onWrite(changes) {
    const byKind = {};
    for (const change of changes) {
      const [kind] = (change.before ?? change.after)?.pk.split("#") ?? [];
      byKind[kind] = [...(byKind[kind] ?? []), change];
    }
    const of = (kind) => byKind[kind] ?? [];
    for (const change of of("event")) this.#event(change);
    for (const change of of("outbox")) this.#row(change);
    for (const { before } of of("key")) this.require(!before, "applied once", `${before?.pk} was used again`);
    for (const { before } of of("money")) this.require(!before, "applied once", `${before?.sk} was written again`);
    for (const { after } of of("account")) if (after?.sk === "-") this.#totals.set(after.account, after);
    for (const change of of("entries")) this.#entry(change);
    for (const { after } of of("entries")) this.#funds(after);
    if (of("account").length + of("entries").length > 0) this.#books();
    for (const { before, after } of of("hold"))
      this.require((before?.state ?? "open") === "open", "ends once", `${after.id} was ${before?.state} already`);
    for (const change of of("account").filter(({ after }) => after?.sk === "-")) {
      const { account } = change.after;
      const own = (kind) => of(kind).flatMap(({ after }) => (after.account === account ? after : []));
      this.account(account).onWrite(change, own("entries"), own("lots"));
    }
    this.#lowBalance(of("entries"), of("outbox"));
  }

  /** The notice is written with the spend or the hold that crosses the threshold, and with nothing else. */
  #lowBalance(entries, rows) {
    const crossings = entries.filter(({ after: { account, unit, amount, reason } }) => {
      const balance = this.#sums.get(`${account} ${unit} `);
      return ["spend", "hold"].includes(reason) && balance < this.lowBalance && balance - amount >= this.lowBalance;
    }).length;
    const notices = rows.filter(({ before, after }) => !before && after?.type === "balance.low").length;
    this.require(notices === crossings, "told when low", `${crossings} balances went low, with ${notices} notices`);
    this.lowCrossings += crossings;
    if (crossings > 0) this.count("a balance went low");
  }

  #event({ before, after }) {
    const { id } = before ?? after;
    const { writer, scheduler } = this;
    if (!after) {
      this.events.delete(id);
      return this.require(before.state === "processed", "stored", `${id} expired while it was ${before.state}`);
    }
    this.events.set(id, after);
    if (!before) return;
    const isReset = after.state === "received" && before.state !== "received" && writer.role !== "replay";
    this.require(!isReset, "stored once", `${writer.name} put ${id} back from ${before.state}`);
    if (after.leaseToken === before.leaseToken && after.state === before.state) return;
    if (after.state === "processing") {
      if (before.leaseToken) this.count("a lease was taken over");
      if (before.state === "dead") this.count("a dead event was claimed");
      const isFree = before.leaseToken ? before.leaseUntil < scheduler.localNow(writer) : before.state !== "processed";
      this.require(isFree, "one owner", `${writer.name} claimed ${id} while it was ${before.state}`);
      this.#owners.set(id, writer);
    } else if (after.state !== "received") {
      this.count(`an event became ${after.state}`);
      this.require(
        this.#owners.get(id) === writer,
        "one owner",
        `${writer.name} made ${id} ${after.state} without its lease`,
      );
      this.#owners.delete(id);
    }
  }

  #row({ before, after }) {
    if (!before || !after || before.revision === after.revision) return;
    if (after.state !== "sending") this.count(`an outbox row became ${after.state}`);
    const isTaken = after.state === "sending" && !["pending", "retrying"].includes(before.state);
    this.require(
      !isTaken && before.state !== "sent",
      "one sender",
      `${after.id} went from ${before.state} to ${after.state}`,
    );
  }

  #entry({ before, after }) {
    this.require(
      !before && !this.#entryKeys.has(after.key),
      "applied once",
      `the entry ${(before ?? after).key} was written again`,
    );
    const { key, kind, account, unit, amount, purchaseId, deferred = 0 } = after;
    this.#entryKeys.add(key);
    for (const of of purchaseId ? ["", purchaseId] : [""]) {
      const name = `${account} ${unit} ${of}`;
      this.#sums.set(name, (this.#sums.get(name) ?? 0) + amount);
      this.#deferred.set(name, (this.#deferred.get(name) ?? 0) + deferred);
      if (kind === "expiry") this.#expired.set(name, (this.#expired.get(name) ?? 0) - amount);
    }
    if (purchaseId && unit === "points") for (const call of this.onFirstGrant.splice(0)) call();
  }

  /** Once all of a write's entries are counted, since a spend may use what a timeout in the same write gives back. */
  #funds({ key, account, unit, reason }) {
    if (reason !== "spend" && reason !== "hold") return;
    this.count(`a ${reason} was posted`);
    this.require(this.#sums.get(`${account} ${unit} `) >= 0, "no overdraft", `${key} took ${account} below zero`);
  }

  #books() {
    for (const [name, sum] of this.#sums) {
      const [account, unit, purchaseId] = name.split(" ");
      if (purchaseId) {
        // A refund of expired credits undoes their expiry in the catch-up, which no read or spend can get ahead of.
        const toUndo = this.#totals.get(account)?.pending ? (this.#expired.get(name) ?? 0) : 0;
        // An invoice may hand back more time than it buys, or be paid back twice. What it gave may have expired or be to come.
        const isInvoice = unit === "points" && purchaseId.startsWith("in_");
        const given = sum + (this.#expired.get(name) ?? 0) + (this.#deferred.get(name) ?? 0);
        this.require(
          isInvoice ? given >= -this.mayTakeBeyond(purchaseId) : sum + toUndo >= 0,
          "taken back",
          `${account} holds ${sum} ${unit} of ${purchaseId}`,
        );
        continue;
      }
      if (sum < 0) this.count("a reversal left a negative balance");
      const balance = this.#totals.get(account)?.[`balance:${unit}`];
      this.require(balance === sum, "balance", `${account} has ${balance} ${unit}, and entries for ${sum}`);
    }
  }
}
