import { timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { digest } from "../aws/keys.js";
import { ConsoleError } from "./context.js";

// The console acts with the operator's credentials, and every site that they visit can send requests to loopback.

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // No text can become markup, even by a mistake in the pages.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

/** On every answer. There is no CORS header, so no other site can read one. */
export const HEADERS = {
  "content-security-policy": POLICY.join("; "),
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

/** A site that points its own name at 127.0.0.1 still sends that name. */
export function checkHost({ headers, socket }: IncomingMessage): void {
  const own = ["127.0.0.1", "localhost"].map((name) => new URL(`http://${name}:${socket.localPort}`).host);
  if (own.includes(headers.host?.toLowerCase() ?? "")) return;
  throw new ConsoleError(403, `The console answers only as ${own.join(" or ")}.`);
}

export function checkOrigin({ headers, method }: IncomingMessage): void {
  // A browser names the origin of every POST, and of a GET only if it is another's.
  if (headers.origin === undefined ? method === "GET" : headers.origin === `http://${headers.host}`) return;
  throw new ConsoleError(403, "The console takes requests only from its own pages.");
}

/** In a header and not a cookie, since a browser sends a cookie to every port of 127.0.0.1. */
export function checkToken({ headers }: IncomingMessage, token: string): void {
  const hash = (text: string): Buffer => Buffer.from(digest(text));
  if (timingSafeEqual(hash(headers.authorization ?? ""), hash(`Bearer ${token}`))) return;
  throw new ConsoleError(
    401,
    "Open the link that the command printed, all of it. It holds a token, which is new for each run.",
  );
}
