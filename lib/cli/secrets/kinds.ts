import { randomBytes } from "node:crypto";
import type { Mode } from "../../config/types.js";
import type { SecretName } from "../../deployment/secrets.js";
import { KEY_PREFIXES, modeOfKey } from "../../stripe/api-keys.js";

const MIN_TOKEN_LENGTH = 24;
const MAX_VALUE_LENGTH = 500;
/** Standard Webhooks' range. */
const NOTIFY_BYTES = { min: 24, max: 64 };
const BASE64 = /^(?:[A-Za-z\d+/]{4})*(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/;

export interface Kind {
  /** Completes "the ...". */
  readonly title: string;
  /** What happens while it has no value. */
  readonly whileEmpty: string;
  /** Only some apps use it, so it may stay empty. */
  readonly optional?: boolean;
  /** What to do between `rotate` and `revoke`. Nothing if only the newest value is ever used. */
  readonly handOver?: string;
  /** Only for the ones that the app needs, which are also the only ones that are ever shown. */
  generate?(): string;
  /** Why the value cannot be this secret. It never quotes the value. */
  problem(value: string, mode: Mode): string | undefined;
}

const LOOK_ALIKES: readonly (readonly [RegExp, string])[] = [
  [new RegExp(`^(${KEY_PREFIXES.test}|${KEY_PREFIXES.live})`), "a Stripe API key"],
  [/^pk_(test|live)_/, "a publishable key"],
  [/^whsec_/, "a signing secret"],
  [/^(we|ed)_/, "an endpoint's id"],
];

function whatItIs(value: string): string | undefined {
  return LOOK_ALIKES.find(([form]) => form.test(value))?.[1];
}

function wrongKind(value: string, rule: string): string {
  const what = whatItIs(value);
  return what ? `it is ${what}, and ${rule}` : rule;
}

function token(title: string, whileEmpty: string): Kind {
  return {
    title,
    whileEmpty,
    handOver: "After that minute, give the app the new token. Once nothing sends the old one",
    generate: () => randomBytes(24).toString("hex"),
    problem(value) {
      if (whatItIs(value)) return wrongKind(value, "the token must be a secret of its own");
      if (!/^[\w.~+/-]+=*$/.test(value)) return "a bearer token has only letters, digits and -._~+/, and = at its end";
      return value.length < MIN_TOKEN_LENGTH ? `it is shorter than ${MIN_TOKEN_LENGTH} characters` : undefined;
    },
  };
}

export const KINDS: Readonly<Record<SecretName, Kind>> = {
  webhook: {
    title: "webhook signing secret",
    whileEmpty: "Every delivery is answered with 503, and Stripe tries again later.",
    handOver: "Once Stripe's old secret has expired",
    problem(value) {
      if (!value.startsWith("whsec_")) return wrongKind(value, "a signing secret starts with whsec_");
      return /^whsec_[\w+/=-]{8,}$/.test(value) ? undefined : "it is cut short, or has stray characters";
    },
  },
  "stripe-key": {
    title: "Stripe API key",
    whileEmpty: "Missed events are not recovered, checkouts cannot be opened, and events that need a read wait.",
    problem(value, mode) {
      const keyMode = modeOfKey(value);
      if (!keyMode) return wrongKind(value, `the key must start with rk_${mode}_ or sk_${mode}_`);
      if (keyMode !== mode) return `it is a ${keyMode} key, and this deployment is in ${mode} mode`;
      return /^[a-z]+_[a-z]+_\w+$/.test(value) ? undefined : "it is cut short, or has stray characters";
    },
  },
  "api-token": token("API token", "Under token authorization, calls to /v1 that need it are answered with 401."),
  notify: {
    title: "notify secret",
    whileEmpty: "Notifications cannot be signed, so none is sent.",
    handOver: "After that minute, give the receivers the new secret. Once they all have it",
    generate: () => `whsec_${randomBytes(32).toString("base64")}`,
    problem(value) {
      const key = value.replace(/^whsec_/, "");
      if (!BASE64.test(key)) return wrongKind(key, "a notify secret is base64, with or without whsec_ before it");
      const { min, max } = NOTIFY_BYTES;
      const bytes = Buffer.byteLength(key, "base64");
      return bytes < min || bytes > max ? `it holds ${bytes} bytes, and must hold ${min} to ${max}` : undefined;
    },
  },
  "read-token": { ...token("read token", "No token is limited to reading."), optional: true },
  "spend-token": { ...token("spend token", "No token is limited to reading and spending."), optional: true },
};

/** Each group's values look alike. Whoever held one that is in two secrets would have the power of both. */
const ALIKE: readonly (readonly SecretName[])[] = [
  ["webhook", "notify"],
  ["api-token", "read-token", "spend-token"],
];

/** The secrets that must not share a value with this one. */
export function twinsOf(name: SecretName): SecretName[] {
  return ALIKE.find((group) => group.includes(name))?.filter((each) => each !== name) ?? [];
}

export function problemWith(name: SecretName, value: string, mode: Mode): string | undefined {
  if (value.length > MAX_VALUE_LENGTH) return `it is longer than ${MAX_VALUE_LENGTH} characters`;
  if (/[*•…]|\.\.\./.test(value)) return "it is masked. Reveal it first, and copy the whole value";
  return KINDS[name].problem(value, mode);
}
