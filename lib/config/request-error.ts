/** The codes of the routes under `/v1`. */
export const API_STATUS_OF = {
  invalid_request: 400,
  unknown_sku: 400,
  stripe_refused: 400,
  unauthorized: 401,
  not_enough: 402,
  forbidden: 403,
  not_found: 404,
  no_such_route: 404,
  method_not_allowed: 405,
  key_reused: 409,
  hold_ended: 409,
  links_unused: 409,
  merged_elsewhere: 409,
  already_owned: 409,
  too_old: 409,
  order_paid: 409,
  order_changed: 409,
  payment_pending: 409,
  already_subscribed: 409,
  no_customer: 409,
  no_saved_card: 409,
  too_large: 413,
  no_api_key: 501,
  bad_api_key: 501,
  checkout_busy: 503,
  stripe_unavailable: 503,
  unavailable: 503,
} as const;

export const WEBHOOK_STATUS_OF = {
  bad_signature: 400,
  not_an_event: 400,
  wrong_mode: 400,
  unlisted_sender: 403,
  no_secret: 503,
} as const;

export const STATUS_OF = { ...API_STATUS_OF, ...WEBHOOK_STATUS_OF };
export type Code = keyof typeof STATUS_OF;

/** A refusal whose message is meant for the caller. */
export class RequestError extends Error {
  override readonly name = "RequestError";
  readonly code: Code;
  readonly status: number;
  /** More fields for the answer's `error`. */
  readonly details: { readonly objectId?: string; readonly balance?: number };

  constructor(code: Code, message: string, details: RequestError["details"] = {}) {
    super(message);
    this.code = code;
    this.status = STATUS_OF[code];
    this.details = details;
  }
}

export function invalid(message: string): RequestError {
  return new RequestError("invalid_request", message);
}
