/** The largest single ledger entry. Nine of them still add up exactly in a JavaScript number. */
export const MAX_AMOUNT = 1e15;

/** Keeps a grant and its reversal well inside one DynamoDB transaction. */
export const MAX_UNITS_PER_PRODUCT = 10;

/** Keeps a change from one product to another inside DynamoDB's 4 KB expression, which holds about 300 names. */
export const MAX_ENTITLEMENTS_PER_PRODUCT = 100;

/** Of a `sku`, a unit or an entitlement. */
export const MAX_NAME_LENGTH = 100;

/** Of an account or order id. It is the most that a Stripe metadata value holds. */
export const MAX_ID_LENGTH = 500;

/** The API takes no balance beyond this, either way. It leaves room for paid sales below 2^53, where numbers round. */
export const MAX_BALANCE = 9e15;

// These keep an account's item inside DynamoDB's 400 KB.

export const MAX_UNITS_PER_ACCOUNT = 50;
/** Those that expire or are still to come, and have something left, over all units. */
export const MAX_GRANTS = 500;
/** Of those grants and the open holds, as JSON. Only names of unusual length reach this first. */
export const MAX_GRANT_BYTES = 200_000;
/** Of the changes that wait for a catch-up, as stored. A commit that finds more makes the catch-up first. */
export const MAX_PENDING_BYTES = 20_000;
export const MAX_OPEN_HOLDS = 100;
/** Entitlements given by hand. */
export const MAX_GIFTS = 50;
/** Of those and the ones that handlers give, as JSON. */
export const MAX_GIFT_BYTES = 80_000;

/** The ids that have been merged into one account. A read of it asks for each. */
export const MAX_FORMER_IDS = 20;
/** Each takes two entries, and a merge is one transaction. */
export const MAX_UNITS_MERGED = 25;
/** Each takes two writes, and a batch is one transaction. */
export const MAX_SPENDS_PER_BATCH = 25;

export const MAX_HOLD_SECONDS = 7 * 86_400;
