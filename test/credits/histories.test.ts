import { expect, it } from "vitest";
import { MAX_LOTS } from "../../lib/config/limits.js";
import { newAccount } from "./account.js";

// Time is in days here. A month has 30, and the grace is one.

const unit = "points";
const plain = (amount) => [{ unit, amount }];
const pack = (amount, expiresAt = 180) => [{ unit, amount, expiresAt }];
const month = (n, amount, periods = 1) => {
  const period = { subscriptionId: "sub", graceMs: 1, renewsAt: 30 * n, expiresAt: 30 * (n + periods) };
  return [{ unit, amount, ...period }];
};
const months = (from, to, amount) =>
  Array.from({ length: to - from }, (_, n) => ({ ...month(from + n, amount)[0], usableAt: 30 * (from + n) }));
const spend = (amount) => (account, now) => expect(account.spend(now, unit, amount)).toBe(true);
const hold = (amount, timesOutAt) => (account, now) => account.hold(now, { id: "h", unit, amount, timesOutAt });
const capture =
  (amount, succeeds = true) =>
  (account, now) =>
    expect(account.capture(now, "h", amount)).toBe(succeeds);
const tick = () => {};

/** Each row is a day, what happens on it, and the balance after that. */
const HISTORIES = {
  "a refund first undoes the expiry": [
    [1, pack(100), 100],
    [2, spend(30), 70],
    [179, tick, 70],
    [180, tick, 0],
    [181, pack(-50), 0],
    [182, pack(-50), -30],
    [183, pack(100), 0],
  ],
  "spends take the soonest expiry first, and what never expires last": [
    [1, [...plain(100), ...pack(100, 60), ...pack(100, 30)], 300],
    [2, spend(150), 150],
    [30, tick, 150],
    [60, tick, 100],
  ],
  "an allowance waits for its renewal, and no longer than the grace": [
    [1, month(0, 500), 500],
    [2, spend(120), 380],
    [30, tick, 380],
    [30.5, month(1, 500), 500],
    [60.5, tick, 500],
    [61, tick, 0],
  ],
  "a renewal that overtakes the month before it still ends that month": [
    [30.2, month(1, 500), 500],
    [30.4, month(0, 500), 500],
  ],
  "a test clock's early renewal resets the allowance, though it is used up before the late invoice comes": [
    [1, month(1, 500), 500],
    [2, spend(500), 0],
    [3, month(0, 500), 0],
  ],
  "a refund is no renewal": [
    [1, month(0, 500), 500],
    [30.5, month(1, -500), 0],
  ],
  "unused credits roll over once": [
    [1, month(0, 500, 2), 500],
    [30, month(1, 500, 2), 1000],
    [31, spend(100), 900],
    [60, month(2, 500, 2), 1000],
  ],
  "a debt is paid once": [
    [1, month(0, 500), 500],
    [2, spend(300), 200],
    [3, month(0, -500), -300],
    [30, month(1, 500), 200],
    [60, month(2, 500), 500],
  ],
  "an expiring lot covers a refunded one that is still live": [
    [1, pack(100), 100],
    [2, spend(30), 70],
    [3, [...pack(-100), ...pack(50, 30)], 20],
    [30, tick, 0],
    [180, tick, 0],
  ],
  "a year gives its months one by one, and a refund takes the last ones": [
    [1, months(0, 12, 500), 500],
    [2, spend(200), 300],
    [30, tick, 500],
    [40, months(3, 12, -500), 500],
    [90, tick, 500],
    [91, tick, 0],
  ],
  "a downgrade that comes before its invoice meets its months": [
    [1, months(1, 3, -400), 0],
    [2, months(0, 3, 500), 500],
    [30, tick, 100],
  ],
  "a hold that times out returns to its lot, and expires with it": [
    [1, [...plain(10), ...pack(100, 30)], 110],
    [2, hold(105, 5), 5],
    [5, capture(1, false), 110],
    [30, tick, 10],
  ],
  "a capture keeps the soonest expiry, after that expiry too": [
    [1, [...pack(100, 30), ...pack(100, 60)], 200],
    [29, hold(150, 35), 50],
    [31, capture(80), 100],
  ],
  "a hold that comes back pays for the refund of its lot": [
    [1, pack(100, 30), 100],
    [29, hold(100, 35), 0],
    [31, pack(-100, 30), -100],
    [35, tick, 0],
  ],
  "past the limit of lots, a sale's credits never expire, and its refund still takes them back": [
    [1, Array.from({ length: MAX_LOTS }, (_, n) => pack(1, 10 + n / 100)[0]), MAX_LOTS],
    [2, [...pack(100, 20), ...months(1, 2, 500)], MAX_LOTS + 600],
    [70, tick, 600],
    [71, pack(-100, 20), 500],
  ],
};

it.each(Object.entries(HISTORIES))("%s", (_, rows) => {
  for (const isSwept of [false, true]) {
    const account = newAccount();
    const balances = rows.map(([day, action]) => {
      if (Array.isArray(action)) account.commit(day, action);
      else action(account, day);
      if (isSwept) account.sweep(day);
      return account.read(day).balances.get(unit);
    });
    expect(balances).toEqual(rows.map(([, , balance]) => balance));
  }
});

it("dates what a slow clock brings at the account's own time, and does not revive a lot for it", () => {
  const account = newAccount();
  account.commit(1, pack(100, 30));
  account.sweep(31);
  account.commit(29, pack(50, 30));
  account.sweep(29);
  expect(account.movements).toMatchObject([
    { amount: -100, at: 30 },
    { amount: -50, at: 31 },
  ]);
});
