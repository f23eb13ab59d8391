import * as v from "valibot";
import { checked, fields, name, text, userId, wholeNumber } from "../config/checks.js";
import { MAX_AMOUNT, MAX_SPENDS_PER_BATCH } from "../config/limits.js";
import { RequestError } from "../config/request-error.js";
import type { EntryRequest, RequestResult } from "../ledger/request-keys.js";
import { postReturn } from "../ledger/returns.js";
import type { ErrorCode, SpendsView } from "./answers.js";
import { answerOf, entryView, post, postAll } from "./posting.js";
import { idempotencyKey } from "./read-request.js";
import { type Api, type Route, route } from "./route.js";

const SPEND = { unit: name, amount: wholeNumber(1, MAX_AMOUNT), reason: v.optional(text(500), "spend") };
/** Trimmed as a header is, so that it is the same key as a single spend's. */
const key = v.pipe(v.string("text"), v.trim(), idempotencyKey);
const keyedSpend = fields({ idempotencyKey: key, ...SPEND });
const SPENDS = `a list of 1 to ${MAX_SPENDS_PER_BATCH} spends`;

/** One spend's refusal is its own, and fails no other. */
function orRefusal<Result>(run: () => Result): Result | RequestError {
  try {
    return run();
  } catch (error) {
    if (error instanceof RequestError) return error;
    throw error;
  }
}

async function spendAll(api: Api, account: string, spends: readonly unknown[]): Promise<SpendsView> {
  const asked = spends.map((spend) =>
    orRefusal((): EntryRequest => {
      const { amount, ...rest } = checked(keyedSpend, spend, "the spend");
      return { ...rest, kind: "spend", account, amount: -amount };
    }),
  );
  const requests = asked.flatMap((each) => (each instanceof RequestError ? [] : each));
  const results = await postAll(api, requests);
  const views = asked.map((request) => {
    let replayed = false;
    const markRepeat = (): void => {
      replayed = true;
    };
    const answer =
      request instanceof RequestError
        ? request
        : orRefusal(() => answerOf(results[requests.indexOf(request)] as RequestResult, markRepeat));
    if (!(answer instanceof RequestError)) return { status: 200 as const, replayed, ...entryView(answer) };
    const { status, code, message, details } = answer;
    return { status, replayed, error: { code: code as ErrorCode, message, ...details } };
  });
  return { results: views };
}

export const SPEND_ROUTES: readonly Route[] = [
  route("POST", "/v1/accounts/-/spend", {
    name: "spend",
    summary: "Take credits, if there are enough",
    right: "spend",
    params: { id: userId },
    body: fields(SPEND),
    keyed: true,
    answer: "EntryView",
    errors: ["not_enough"],
    handle: async (api, call) =>
      entryView(await post(api, call, { ...call.body, kind: "spend", amount: -call.body.amount })),
  }),

  route("POST", "/v1/accounts/-/spends", {
    name: "spendAll",
    summary: "Make several spends in turn. Each is answered as it would have been alone",
    right: "spend",
    params: { id: userId },
    body: fields({
      spends: v.pipe(
        v.array(v.union([keyedSpend, v.unknown()]), SPENDS),
        v.minLength(1, SPENDS),
        v.maxLength(MAX_SPENDS_PER_BATCH, SPENDS),
      ),
    }),
    answer: "SpendsView",
    handle: (api, { params, body }) => spendAll(api, params.id, body.spends),
  }),

  route("POST", "/v1/accounts/-/returns", {
    name: "returnSpend",
    summary: "Undo all or part of a spend or a capture. The credits keep their expiry",
    params: { id: userId },
    body: fields({
      spend: key,
      amount: v.nullish(wholeNumber(1, MAX_AMOUNT), () => undefined),
      reason: v.optional(text(500), "return"),
    }),
    keyed: true,
    answer: "EntryView",
    errors: ["not_found"],
    async handle(api, { params, body, idempotencyKey, markRepeat }) {
      const request = { ...body, kind: "return", account: params.id, idempotencyKey } as const;
      const result = await postReturn(api.table, request, api.now());
      if (result.outcome !== "not_found") return entryView(answerOf(result, markRepeat));
      throw new RequestError("not_found", "The account has no spend or captured hold with that key.");
    },
  }),
];
