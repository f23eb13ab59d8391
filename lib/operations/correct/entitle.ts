import type { Account } from "../../ledger/accounts.js";
import { type GiftResult, giveEntitlement, giving, takeEntitlementBack } from "../../ledger/gifts.js";
import { tryOnAccount } from "../../ledger/preview.js";
import { change, type Outcome, those } from "../change.js";
import type { OperatorContext } from "../context.js";
import { flag, name, storedId, time } from "../inputs.js";
import { readHoldings } from "../inspect/holdings.js";
import { recordChange } from "../journal.js";
import { iso, some, timeFor } from "../phrases.js";
import { Refusal, unknownAccount } from "../refusal.js";
import { accountAt, deployedRules } from "../rules.js";
import { futureTime } from "../times.js";

/** A slip in either name would give access that no app looks for, while the operator thinks it done. */
async function checkNames(context: OperatorContext, before: Account, entitlement: string): Promise<void> {
  if (!before.isKnown) throw unknownAccount(before.id);
  const products = [...(await deployedRules(context)).catalog.bySku.values()];
  const known = new Set(products.flatMap(({ entitlements }) => entitlements));
  if (known.has(entitlement) || before.entitlements.includes(entitlement)) return;
  const message = `No product gives ${entitlement}. The catalog has ${some(known)}.`;
  throw new Refusal("usage", message, { override: "the name is right" });
}

function isChange(result: GiftResult): boolean {
  if (result.outcome === "invalid") throw new Refusal("usage", result.problem);
  return result.outcome === "changed";
}

/** Gives an entitlement by hand, in place of an earlier gift of it, or takes that gift back. */
export const entitle = change(
  { account: storedId, entitlement: name, until: time, takeBack: flag, force: flag },
  async (context, { account, entitlement, takeBack, ...input }) => {
    const { table, inbox } = context;
    const until = input.until === undefined ? undefined : futureTime(context, input.until, "until");
    const gift = { name: entitlement, until, by: context.operator };
    const before = await accountAt(table, account, inbox.now());
    if (!takeBack) isChange(await tryOnAccount(table, account, inbox.now(), giving(gift)));
    if (!takeBack && !input.force) await checkNames(context, before, entitlement);

    const asked = { account, entitlement, given: !takeBack, until: until === undefined ? null : iso(until) };
    const ending = until === undefined ? "with no end" : `until ${timeFor(context, until)}`;
    const what = takeBack
      ? `back the ${entitlement} that ${account} was given by hand.`
      : `${entitlement} to ${account}, ${ending}.`;
    const standing = takeBack
      ? `${account} has no ${entitlement} that was given by hand, so nothing changed.`
      : `${account} has ${entitlement} by hand already, ${ending}.`;
    const resultOf = (changed: boolean, { entitlements }: Account): Outcome => {
      const entitled = entitlements.includes(entitlement);
      return {
        headline: changed ? `${takeBack ? "Took" : "Gave"} ${what}` : standing,
        notes: those(takeBack && entitled && "It still has it, from another source."),
        data: { ...asked, changed, entitled },
      };
    };
    const earlier = before.gifts.find(({ name }) => name === entitlement);
    if (takeBack ? !earlier : earlier && earlier.until === until) return resultOf(false, before);
    const { access } = await readHoldings(table, before.id, inbox.now());
    const others = access.filter(({ name, source }) => name === entitlement && source !== "Given by hand");
    const sources = others.map(({ source }) => source.toLowerCase()).join(", ");
    const afterwards = sources ? `It would still have ${entitlement}: ${sources}.` : `It would lose ${entitlement}.`;
    return {
      data: resultOf(true, before).data,
      headline: `Would ${takeBack ? "take" : "give"} ${what}`,
      tone: takeBack ? "bad" : "plain",
      notes: takeBack ? [afterwards] : those(earlier && "This replaces an earlier gift of it."),
      basis: { earlier: earlier && [earlier.until], afterwards: takeBack && afterwards },
      label: takeBack ? "Take it back" : "Give access",
      async apply() {
        const given = `gave ${entitlement}${asked.until ? ` until ${asked.until}` : ""}`;
        const detail = takeBack ? `took back ${entitlement}` : given;
        await recordChange(context, { action: "entitle", objectId: account, detail });
        const result = takeBack
          ? await takeEntitlementBack(table, account, entitlement, inbox.now())
          : await giveEntitlement(table, account, gift, inbox.now());
        return resultOf(isChange(result), await accountAt(table, account, inbox.now()));
      },
    };
  },
);
