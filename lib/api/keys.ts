import * as v from "valibot";
import { fields } from "../config/checks.js";
import { keyToMark, markKeysUsed } from "../handlers/keys.js";
import { type HttpResponse, json } from "./http.js";
import { type Api, type Call, jsonBody, type Route } from "./route.js";
import type { MarkedKeysView } from "./views.js";

const MAX_KEYS = 500;

export const keysBody = fields({
  keys: v.pipe(v.array(keyToMark, "a list of keys"), v.maxLength(MAX_KEYS, `at most ${MAX_KEYS} keys`)),
});

async function markUsed(api: Api, call: Call): Promise<HttpResponse> {
  const { keys } = jsonBody(call, keysBody);
  const marked = await markKeysUsed(api, keys);
  return json(200, { marked, known: keys.length - marked } satisfies MarkedKeysView);
}

export const KEY_ROUTES: readonly Route[] = [{ method: "POST", path: "/v1/keys", handle: markUsed }];
