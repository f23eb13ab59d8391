import { KEY_HEADER, RUN_HEADER } from "../protocol.js";

/** The storage is this port's alone, and all its tabs share it. */
const STORED = "paidonce-token";

/** The link's token. It is stored only once the server has taken it, so a cut-off link signs no tab out. */
let offered: string | undefined;
/** Never stored or sent: between two runs, another program may hold this port. */
let key: string | undefined;

/** Takes the token out of the address, so that a link to a page can be shared. */
export function takeToken(): boolean {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return false;
  // Without what a copy from a terminal or a sentence may add.
  offered = /\w+/.exec(token)?.[0];
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

/** The token of a later run, as the server makes it. */
async function tokenOf(run: string, secret: string): Promise<string> {
  const bytes = (text: string): BufferSource => new TextEncoder().encode(text);
  const signer = await crypto.subtle.importKey("raw", bytes(secret), { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
  ]);
  const signature = await crypto.subtle.sign("HMAC", signer, bytes(`${location.port} ${run}`));
  return [...new Uint8Array(signature)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Sends a request with each token that this page has, until one is taken. A refused request has done nothing. */
export async function withToken(send: (token: string | null) => Promise<Response>): Promise<Response> {
  const attempt = async (token: string | null): Promise<Response> => {
    const response = await send(token);
    const given = response.headers.get(KEY_HEADER);
    if (given && token) {
      key = given;
      localStorage.setItem(STORED, token);
    }
    return response;
  };
  const ofLink = offered && (await attempt(offered));
  offered = undefined;
  if (ofLink && ofLink.status !== 401) return ofLink;
  const response = await attempt(localStorage.getItem(STORED));
  const run = response.headers.get(RUN_HEADER);
  return response.status === 401 && key && run ? attempt(await tokenOf(run, key)) : response;
}
