import type { NoticeData, NoticeType } from "./views.js";

/** Far more than any notification holds. A body is read before anything shows who sent it. */
const MAX_BODY_BYTES = 1024 * 1024;
const MAX_SIGNATURES = 20;
const HMAC = { name: "HMAC", hash: "SHA-256" };

export type Notification = {
  [Type in NoticeType]: {
    /** The same for each repeat. At most 64 characters of ASCII. */
    readonly id: string;
    readonly type: Type;
    readonly timestamp: string;
    readonly data: NoticeData<string | null>[Type];
  };
}[NoticeType];

export interface ReceiverOptions<Transaction> {
  /** What `paidonce secret show notify` prints. Any one of several will do, as during a rotation. */
  readonly secret: string | undefined | readonly string[];
  /** Runs `work` in a transaction of your database. It commits if `work` returns, and rolls back and throws if not. */
  transaction(work: (transaction: Transaction) => Promise<void>): PromiseLike<unknown>;
  /** Inserts the id under a unique constraint, and returns whether it was new. */
  remember(transaction: Transaction, id: string): PromiseLike<boolean> | boolean;
  /** Its writes commit once for each id. Throw to have the notification sent again. */
  handle(transaction: Transaction, notification: Notification): unknown;
  /**
   * How far the time of signing may be from this machine's clock.
   * @default 300
   */
  readonly toleranceSeconds?: number;
  /**
   * Gets what was thrown, which is kept out of the answer.
   * @default console.error
   */
  readonly onError?: (error: unknown) => void;
}

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** Answers 200 after the commit and to a repeat, 401 to a wrong signature or time, 413 over 1 MiB, and 500 on a failure. */
export interface Receiver {
  (request: Request): Promise<Response>;
  /** The same for `node:http` and Express. */
  node(
    request: AsyncIterable<Uint8Array> & { readonly headers: Record<string, unknown>; readonly body?: unknown },
    response: { writeHead(status: number): unknown; end(text: string): unknown },
  ): Promise<void>;
}

/** paidonce tries again after any status but 2xx, and keeps the text for its operator. */
type Answer = readonly [status: number, text: string];

export function createReceiver<Transaction>(options: ReceiverOptions<Transaction>): Receiver {
  const { toleranceSeconds = 300, onError = console.error } = options;
  const secrets = secretsIn(options.secret);
  if (!(toleranceSeconds > 0)) throw new TypeError("The receiver's toleranceSeconds must be a number above zero.");

  async function answer(header: (name: string) => unknown, chunks: () => Chunks): Promise<Answer> {
    const [id, seconds, signatures] = ["id", "timestamp", "signature"].map(
      (name) => `${header(`webhook-${name}`) ?? ""}`,
    );
    if (!id || !seconds || !signatures) return [401, "This is not a signed notification."];
    try {
      const body = await bodyOf(chunks());
      if (!body) return [413, `The body is over ${MAX_BODY_BYTES} bytes.`];
      if (!(await isSigned(secrets, signatures, await new Blob([`${id}.${seconds}.`, body]).arrayBuffer())))
        return [401, "The signature does not match. Check the receiver's secret, and that it gets the body unchanged."];
      if (!(Math.abs(Date.now() / 1000 - Number(seconds)) <= toleranceSeconds))
        return [401, `It was signed over ${toleranceSeconds} seconds from now. Check the receiver's clock.`];
      return [200, await handleOnce(options, { ...JSON.parse(await body.text()), id })];
    } catch (error) {
      onError(error);
      return [500, "The receiver failed. Its own log has the error."];
    }
  }

  const receiver = async (request: Request): Promise<Response> => {
    const [status, text] = await answer(
      (name) => request.headers.get(name),
      () => chunksOf(request),
    );
    return new Response(text, { status });
  };
  const node: Receiver["node"] = async (request, response) => {
    const [status, text] = await answer(
      (name) => request.headers[name],
      () => unparsed(request),
    );
    response.writeHead(status);
    response.end(text);
  };
  return Object.assign(receiver, { node });
}

/** The id goes in first, so that a delivery at the same time waits for this one's commit or rollback. */
async function handleOnce<Transaction>(app: ReceiverOptions<Transaction>, notification: Notification): Promise<string> {
  let result: string | undefined;
  await app.transaction(async (transaction) => {
    // Some drivers run the work again after a conflict.
    result = undefined;
    const isNew = await app.remember(transaction, notification.id);
    // A driver's own result would always pass for new, and a forgotten `return` never.
    if (typeof isNew !== "boolean") throw new TypeError("The receiver's `remember` must return true or false.");
    if (isNew) await app.handle(transaction, notification);
    result = isNew ? "Handled." : "Handled before.";
  });
  if (result) return result;
  throw new TypeError("The receiver's `transaction` must wait for its work, and throw what that throws.");
}

/** No error quotes a secret. */
function secretsIn(given: ReceiverOptions<unknown>["secret"]): Uint8Array<ArrayBuffer>[] {
  const texts = [given ?? []].flat().flatMap((each) => each?.match(/[^\s,]+/g) ?? []);
  const secrets = texts.flatMap((text) => decoded(text.replace(/^whsec_/, "")) ?? []);
  if (secrets.length > 0 && secrets.length === texts.length) return secrets;
  const fault = texts.length === 0 ? "not set" : "not base64";
  throw new TypeError(`The receiver's secret is ${fault}. Give it what \`paidonce secret show notify\` prints.`);
}

function decoded(base64: string): Uint8Array<ArrayBuffer> | undefined {
  try {
    return base64 === "" ? undefined : Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  } catch {
    return undefined;
  }
}

/** Web Crypto's `verify` compares in constant time. */
async function isSigned(secrets: Uint8Array<ArrayBuffer>[], header: string, content: ArrayBuffer): Promise<boolean> {
  const signatures = header
    .split(" ", MAX_SIGNATURES)
    .flatMap((each) => decoded(each.match(/^v1,(.+)/)?.[1] ?? "") ?? []);
  for (const secret of secrets) {
    const key = await crypto.subtle.importKey("raw", secret, HMAC, false, ["verify"]);
    for (const signature of signatures) if (await crypto.subtle.verify(HMAC, key, signature, content)) return true;
  }
  return false;
}

async function bodyOf(chunks: Chunks): Promise<Blob | undefined> {
  const parts: Uint8Array<ArrayBuffer>[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_BYTES) return undefined;
    parts.push(new Uint8Array(chunk));
  }
  return new Blob(parts);
}

/** Not every runtime's streams can be iterated. */
async function* chunksOf({ body }: Request): AsyncGenerator<Uint8Array> {
  const reader = body?.getReader();
  for (let next = await reader?.read(); next && !next.done; next = await reader?.read()) yield next.value;
}

function unparsed(request: Parameters<Receiver["node"]>[0] & { readonly readableEnded?: boolean }): Chunks {
  if (!request.readableEnded) return request;
  if (request.body instanceof Uint8Array) return [request.body];
  throw new TypeError("The request's body was read before the receiver got it. Put its route before any body parser.");
}
