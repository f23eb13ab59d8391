import * as v from "valibot";
import { fields, flag, name, text, wholeNumber } from "../config/checks.js";
import { MAX_AMOUNT, MAX_HOLD_SECONDS } from "../config/limits.js";
import { invalid, RequestError } from "../config/request-error.js";
import type { HoldEnding } from "../credits/wallet.js";
import { type Hold, NO_REASON, readHold, requestEnding } from "../ledger/holds.js";
import { topUpIfShort } from "../selling/top-up-start.js";
import type { HoldView } from "./answers.js";
import { post } from "./posting.js";
import { type Api, type Call, found, iso, isoOrNull, type Route, route } from "./route.js";

const NO_SUCH_HOLD = "There is no hold with this id.";

function holdView({ id, account, unit, amount, reason, state, captured, ...times }: Hold): HoldView {
  const [createdAt, timesOutAt] = [iso(times.createdAt), iso(times.timesOutAt)];
  return {
    id,
    account,
    unit,
    amount,
    reason,
    state,
    captured,
    createdAt,
    timesOutAt,
    endedAt: isoOrNull(times.endedAt),
  };
}

async function findHold({ table, now }: Api, id: string): Promise<HoldView> {
  return holdView(found(await readHold(table, id, now()), NO_SUCH_HOLD));
}

async function end(api: Api, call: Call, ending: HoldEnding, overdraw?: boolean): Promise<HoldView> {
  const result = await requestEnding(api.table, call.params.id, ending, api.now(), overdraw, topUpIfShort(api));
  const { outcome, hold } = found(result, NO_SUCH_HOLD);
  if (outcome === "too_much")
    throw invalid(
      `amount: received ${ending.captured}, expected at most the ${hold.amount} held, or \`overdraw: true\``,
    );
  if (outcome === "other_ending") {
    const how = { captured: `was captured for ${hold.captured}`, released: "was released" }[hold.state as string];
    throw new RequestError("hold_ended", `This hold ${how ?? "timed out"}, and a hold ends only once.`);
  }
  if (outcome === "repeat") call.markRepeat();
  return holdView(hold);
}

export const HOLD_ROUTES: readonly Route[] = [
  route("POST", "/v1/accounts/-/holds", {
    name: "createHold",
    summary: "Set credits aside for work whose cost is not known yet",
    right: "spend",
    body: fields({
      unit: name,
      amount: wholeNumber(1, MAX_AMOUNT),
      timeoutSeconds: v.optional(wholeNumber(1, MAX_HOLD_SECONDS), 3600),
      reason: v.optional(text(500), NO_REASON),
    }),
    keyed: true,
    answer: "HoldView",
    errors: ["not_enough"],
    async handle(api, call) {
      const { holdId } = await post(api, call, { ...call.body, kind: "hold", amount: -call.body.amount });
      // A repeat shows the hold as it is now, so that an app does not start a job on one that has ended.
      return findHold(api, holdId as string);
    },
  }),

  route("GET", "/v1/holds/{id}", {
    name: "getHold",
    summary: "Read a hold",
    answer: "HoldView",
    errors: ["not_found"],
    handle: (api, { params }) => findHold(api, params.id),
  }),

  route("POST", "/v1/holds/{id}/capture", {
    name: "captureHold",
    summary: "Keep this much of a hold, and give back the rest. With `overdraw` it can be more, even into a debt",
    right: "spend",
    body: fields({ amount: wholeNumber(0, MAX_AMOUNT), overdraw: flag(false) }),
    answer: "HoldView",
    errors: ["not_found", "hold_ended"],
    handle: (api, call) => end(api, call, { state: "captured", captured: call.body.amount }, call.body.overdraw),
  }),

  route("POST", "/v1/holds/{id}/release", {
    name: "releaseHold",
    summary: "Give back all of a hold",
    right: "spend",
    // An amount here would be a capture that has reached the wrong route.
    body: v.optional(v.strictObject({}, "an empty body; to keep part of a hold, capture it"), {}),
    answer: "HoldView",
    errors: ["not_found", "hold_ended"],
    handle: (api, call) => end(api, call, { state: "released", captured: 0 }),
  }),
];
