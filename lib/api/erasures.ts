import { idsOf, readStoredAccount } from "../ledger/account-item.js";
import { type ErasureRequest, readErasure, requestErasure } from "../operations/correct/erase/request.js";
import { stopTopUps } from "../selling/top-up-settings.js";
import type { ErasureView } from "./answers.js";
import { found, iso, isoOrNull, type Route, route } from "./route.js";

const NONE = "No erasure of this account has been asked for.";

function erasureView(account: string, { requestedAt, finishedAt, unfinished = [] }: ErasureRequest): ErasureView {
  const state = finishedAt === undefined ? "pending" : "done";
  return { account, state, unfinished, requestedAt: iso(requestedAt), finishedAt: isoOrNull(finishedAt) };
}

export const ERASURE_ROUTES: readonly Route[] = [
  route("POST", "/v1/accounts/-/erasure", {
    name: "eraseAccount",
    summary: "Turn top-ups off, and begin to erase the account's personal details. This cannot be undone",
    answer: "ErasureView",
    async handle(api, { params }) {
      const { id } = await stopTopUps(api, params.id);
      return erasureView(id, found(await requestErasure(api.table, id, api.now()), NONE));
    },
  }),

  route("GET", "/v1/accounts/-/erasure", {
    name: "getErasure",
    summary: "Read how far the account's latest erasure is",
    answer: "ErasureView",
    errors: ["not_found"],
    async handle({ table }, { params }) {
      const stored = await readStoredAccount(table, params.id);
      const requests = await Promise.all(idsOf(stored).map((id) => readErasure(table, id)));
      const [latest] = requests.flatMap((each) => each ?? []).sort((a, b) => b.requestedAt - a.requestedAt);
      return erasureView(stored.id, found(latest, NONE));
    },
  }),
];
