import { differencesIn } from "./ending.js";

// The results that may depend on the order of arrival, by their names in docs/billing.md.
// Each is given one difference: the `path` of a result, its two `values`, both `endings`, and the `mix`.

const stored = ({ shop }, kind, id) => shop.records.get(`${kind}:${id}`)?.record;
const isAnnouncement = ([part, what]) => part === "told" && (what === "paid" || what === "receipt");

/** The two endings: the one that told more, then the other. */
function byTold({ values, endings }) {
  return Number(values[0] ?? 0) > Number(values[1] ?? 0) ? endings : endings.toReversed();
}

function isWithdrawn(ending, id) {
  const { grant } = stored(ending, "payment", id) ?? stored(ending, "invoice", id);
  const isBeforeCutOver = grant.grantsFromSeconds !== undefined && grant.credits.length === 0;
  return isBeforeCutOver || grant.credits.length + grant.items.length === 0;
}

const isLink = (step) => "customer" in step;

async function goesAwayIn(other, { path }) {
  return !(await differencesIn(other)).some((difference) => difference.path.join() === path.join());
}

/** The same mix, with these steps after all the others in both orders. */
function withLast(mix, isLast) {
  const last = mix.orders[0].filter(isLast);
  return { ...mix, orders: mix.orders.map((order) => [...order.filter((step) => !isLast(step)), ...last]) };
}

/** The whole product has no switch for its renewals. So this compares what the account would have with no expiry. */
async function isFromTakings(difference) {
  const { path, endings, mix } = difference;
  const isTaking = ({ change, input }) => change === "adjust" && input.amount < 0;
  if (mix.orders[0].some(isTaking) && (await goesAwayIn(withLast(mix, isTaking), difference))) return true;
  const [one, other] = endings.map(({ accounts, deployment }) =>
    deployment.items("entries#").filter(({ account }) => accounts[account].id === accounts[path[1]].id),
  );
  const isMeanwhile = ({ createdAt }) => createdAt >= mix.now * 1000;
  const has = (test) => [...one, ...other].some((entry) => isMeanwhile(entry) && entry.amount < 0 && test(entry));
  const unexpired = (entries) =>
    entries.reduce((sum, { kind, amount, deferred = 0 }) => (kind === "expiry" ? sum : sum + amount + deferred), 0);
  return (
    has(({ kind }) => kind === "expiry") && has(({ kind }) => kind !== "expiry") && unexpired(one) === unexpired(other)
  );
}

export const EXCEPTIONS = {
  // Spends, and expiries by the clock, all come before the two orders part. Only a renewal can end a grant within them.
  "A spend or an expiry between two events"(difference) {
    const { path, endings, mix } = difference;
    const [part, account, field] = path;
    if (mix.isOperated) return part === "accounts" && field === "credits" && isFromTakings(difference);
    if (part !== "accounts" || field !== "credits" || !endings.some(({ shop }) => shop.debited.has(account)))
      return false;
    return goesAwayIn({ ...mix, renewalsEndGrants: false }, difference);
  },

  "A once-per-account bonus on a purchase that changes hands"({ path, endings, mix }) {
    const isCorrected = ({ shop }) => shop.notices.some(({ data }) => data.reason === "correction");
    const isMerged = mix.orders[0].some(({ change }) => change === "merge");
    return path[0] === "accounts" && path.at(-1) === "welcome" && (isMerged || endings.some(isCorrected));
  },

  "Which payment names an order that was paid twice"({ path, endings }) {
    const [part, id, field] = path;
    const isPaidTwice = (ending, id) => stored(ending, "order", ending.purchases[id]?.orderId)?.paidIds.length > 1;
    if (part === "purchases")
      return ["purchaseId", "sessionId"].includes(field) && endings.every((each) => isPaidTwice(each, id));
    const isTold = (ending) => ending.told[path[1]][ending.purchases[field].purchaseId] === 1;
    const isName = (ending) => ending.purchases[field]?.purchaseId === field;
    return (
      isAnnouncement(path) && endings.some(isName) && endings.every((each) => isPaidTwice(each, field) && isTold(each))
    );
  },

  "A notification that a later event corrects"(difference) {
    const [part, what, id] = difference.path;
    const [more, less] = byTold(difference);
    if (isAnnouncement(difference.path)) return isWithdrawn(more, id);
    if (part !== "told" || what !== "paid_twice") return false;
    const { paidIds = [], signups = [] } = stored(less, "order", id) ?? {};
    // A void corrects it too: a payment that is void before it names its order is no second payment.
    const standing = paidIds.filter((each) => !stored(less, "payment", each)?.facts.voided?.value);
    const extra = [standing, signups.filter(({ status }) => status === "paid")].flatMap((all) => all.slice(1));
    return (less.told.paid_twice[id] ?? 0) >= extra.length;
  },

  "A failure that a payment overtakes"(difference) {
    const [part, what, id] = difference.path;
    if (part !== "told" || what !== "failed") return false;
    return difference.endings.every((ending) => {
      const { status, orderId } = ending.purchases[id];
      return status !== "failed" || stored(ending, "order", orderId)?.paidIds.length > 0;
    });
  },

  "A link that comes when nothing is owed"(difference) {
    const { mix } = difference;
    const orders = mix.orders.map((order) => [...order.filter(isLink), ...order.filter((step) => !isLink(step))]);
    const [part, , field] = difference.path;
    const isUntiedBonus = ["thanks", "welcome"].includes(difference.path.at(-1));
    const isHarmless = part === "accounts" ? field === "subscriptions" || isUntiedBonus : part !== "awaited";
    return isHarmless && mix.orders[0].some(isLink) && goesAwayIn({ ...mix, orders }, difference);
  },

  "Line items that were not needed"({ path: [part, , field], endings }) {
    if (part !== "purchases" || field !== "contradictions") return false;
    const [one, other] = endings.map(({ shop }) =>
      [...shop.records]
        .flatMap(([name, { record }]) => (record?.facts?.lineItems ? name : []))
        .sort()
        .join(),
    );
    return one !== other;
  },
};

async function isAllowed(difference, exceptions) {
  for (const allows of exceptions) if (await allows(difference)) return true;
  return false;
}

export async function unexplained(differences, exceptions = Object.values(EXCEPTIONS)) {
  const allowed = await Promise.all(differences.map((difference) => isAllowed(difference, exceptions)));
  return differences.filter((_, position) => !allowed[position]);
}
