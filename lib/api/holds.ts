import * as v from "valibot";
import { fields, name, text, wholeNumber } from "../config/checks.js";
import { MAX_AMOUNT, MAX_HOLD_SECONDS } from "../config/limits.js";
import type { HoldEnding } from "../credits/wallet.js";
import { type Hold, readHold, requestEnding } from "../ledger/holds.js";
import { HttpError, type HttpResponse, invalid, json } from "./http.js";
import { iso, post } from "./posting.js";
import { type Api, type Call, jsonBody, type Route } from "./route.js";
import type { HoldView } from "./views.js";

export const holdBody = fields({
  unit: name,
  amount: wholeNumber(1, MAX_AMOUNT),
  timeoutSeconds: v.optional(wholeNumber(1, MAX_HOLD_SECONDS), 3600),
  reason: v.optional(text(500), "hold"),
});
export const captureBody = fields({ amount: wholeNumber(0, MAX_AMOUNT) });
// An amount here would be a capture that was sent to the wrong route.
export const releaseBody = v.strictObject({}, "an empty body; to keep part of a hold, capture it");

function holdView({ id, account, unit, amount, reason, state, captured, ...times }: Hold): HoldView {
  const [createdAt, timesOutAt] = [iso(times.createdAt), iso(times.timesOutAt)];
  const endedAt = times.endedAt === undefined ? null : iso(times.endedAt);
  return { id, account, unit, amount, reason, state, captured, createdAt, timesOutAt, endedAt };
}

function noSuchHold(): HttpError {
  return new HttpError(404, "not_found", "There is no hold with this id.");
}

async function findHold({ table, now }: Api, id = ""): Promise<HoldView> {
  const hold = await readHold(table, id, now());
  if (!hold) throw noSuchHold();
  return holdView(hold);
}

/** A repeat shows the hold as it is now, so that an app does not start a job on one that has ended. */
function create(api: Api, call: Call): Promise<HttpResponse> {
  const { amount, ...body } = jsonBody(call, holdBody);
  return post(api, call, { ...body, kind: "hold", amount: -amount }, ({ holdId }) => findHold(api, holdId));
}

async function end({ table, telemetry, now }: Api, id: string, ending: HoldEnding): Promise<HttpResponse> {
  const result = await requestEnding(table, id, ending, now());
  if (result.outcome === "not_found") throw noSuchHold();
  const { outcome, hold } = result;
  if (outcome === "too_much")
    throw invalid(`amount: received ${ending.captured}, expected at most the ${hold.amount} held`);
  if (outcome === "other_ending") {
    const how = { captured: `was captured for ${hold.captured}`, released: "was released" }[hold.state as string];
    throw new HttpError(409, "hold_ended", `This hold ${how ?? "timed out"}, and a hold ends only once.`);
  }
  const view = holdView(hold);
  const { account, unit, captured, endedAt: createdAt } = view;
  const [kind, repeat] = [ending.state === "captured" ? "capture" : "release", outcome === "repeat"];
  telemetry.log("info", "ledger", { kind, account, unit, holdId: id, captured, outcome: "posted", repeat, createdAt });
  return json(200, view, repeat ? { "idempotent-replayed": "true" } : {});
}

function capture(api: Api, call: Call): Promise<HttpResponse> {
  return end(api, call.id, { state: "captured", captured: jsonBody(call, captureBody).amount });
}

function release(api: Api, call: Call): Promise<HttpResponse> {
  jsonBody(call, releaseBody, {});
  return end(api, call.id, { state: "released", captured: 0 });
}

export const HOLD_ROUTES: readonly Route[] = [
  { method: "POST", path: "/v1/accounts/{id}/holds", handle: create },
  { method: "GET", path: "/v1/holds/{id}", handle: async (api, { id }) => json(200, await findHold(api, id)) },
  { method: "POST", path: "/v1/holds/{id}/capture", handle: capture },
  { method: "POST", path: "/v1/holds/{id}/release", handle: release },
];
