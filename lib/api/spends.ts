import * as v from "valibot";
import { describeIssues, fields, name, optional, text, wholeNumber } from "../config/checks.js";
import { MAX_AMOUNT, MAX_SPENDS_PER_BATCH } from "../config/limits.js";
import { RequestError } from "../config/request-error.js";
import type { EntryRequest, RequestResult } from "../ledger/request-keys.js";
import { postReturn } from "../ledger/returns.js";
import type { ErrorCode, SpendsView } from "./answers.js";
import { answerOf, entryOrRefusal, isRepeat, post, postAll } from "./posting.js";
import { idempotencyKey } from "./read-request.js";
import { type Api, found, type Route, route } from "./route.js";

const SPEND = { unit: name, amount: wholeNumber(1, MAX_AMOUNT), reason: v.optional(text(500), "spend") };
/** Trimmed as a header is, so that it is the same key as a single spend's. */
const key = v.pipe(v.string("text"), v.trim(), idempotencyKey);
const keyedSpend = fields({ idempotencyKey: key, ...SPEND });
const SPENDS = `a list of 1 to ${MAX_SPENDS_PER_BATCH} spends`;

/** One spend's refusal is its own, and fails no other. */
async function spendAll(api: Api, account: string, spends: readonly unknown[]): Promise<SpendsView> {
  const parsed = spends.map((spend) => v.safeParse(keyedSpend, spend));
  const requests = parsed.flatMap(({ success, output }): EntryRequest[] =>
    success ? [{ ...output, kind: "spend", account, amount: -output.amount }] : [],
  );
  const results = await postAll(api, requests);
  const views = parsed.map(({ issues }) => {
    const problem = issues && describeIssues(issues, "the spend").slice(0, 5).join("; ");
    const result = problem ? ({ outcome: "invalid", problem } as const) : (results.shift() as RequestResult);
    const [answer, replayed] = [entryOrRefusal(result), isRepeat(result)];
    if (!(answer instanceof RequestError)) return { status: 200 as const, replayed, ...answer };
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
    body: fields(SPEND),
    keyed: true,
    answer: "EntryView",
    errors: ["not_enough"],
    handle: (api, call) => post(api, call, { ...call.body, kind: "spend", amount: -call.body.amount }),
  }),

  route("POST", "/v1/accounts/-/spends", {
    name: "spendAll",
    summary: "Make several spends in turn. Each is answered as it would have been alone",
    right: "spend",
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
    body: fields({
      spend: key,
      amount: optional(wholeNumber(1, MAX_AMOUNT)),
      reason: v.optional(text(500), "return"),
    }),
    keyed: true,
    answer: "EntryView",
    errors: ["not_found"],
    async handle(api, call) {
      const request = { ...call.body, account: call.params.id, idempotencyKey: call.idempotencyKey };
      const result = await postReturn(api.table, request, api.now());
      return answerOf(found(result, "The account has no spend or captured hold with that key."), call);
    },
  }),
];
