import { consume } from "../../lib/apply/consume.js";
import { eventQueue, OUTBOX_QUEUE, WORKER_TIMEOUT_SECONDS } from "../../lib/aws/schema.js";
import { settingsOf } from "../../lib/config/settings.js";
import { dispatch } from "../../lib/outbox/dispatch.js";
import { SANDBOX_SECRET, SANDBOX_TOKEN } from "../../lib/testing/sandbox.js";
import { Product } from "../money/product.js";
import { Auditor } from "./auditor.js";
import { directClients } from "./clients.js";
import { Fifo } from "./fifo.js";
import { Gate } from "./gate.js";
import { SECOND } from "./scheduler.js";
import { editedTerms, LOW_BALANCE, shopConfig } from "./shop.js";
import { newTable, TABLE_NAME } from "./table.js";
import { gatedStripe } from "./timeline.js";
import { mayTakeBeyond } from "./verdict-money.js";
import { wireOf } from "./wire.js";

const WORKERS_PER_QUEUE = 4;

/** The product's functions on a simulated table, queues, Stripe and receiver. */
export function deploy(
  scheduler,
  history,
  timeline,
  { count, muted = [], terms = history.terms, clients = directClients, rewrite = (_, input) => input },
) {
  const gate = new Gate(scheduler, count);
  const auditor = new Auditor(scheduler, count, muted, history.warnsWhenLow ? LOW_BALANCE : -Infinity);
  const world = {
    scheduler,
    gate,
    auditor,
    count,
    history,
    timeline,
    indexIsStale: false,
    blackoutUntil: 0,
    received: [],
    spends: new Map(),
    holds: [],
    rulings: [],
    adjustments: [],
    rewrite,
    stripeNow: timeline.replay(scheduler),
    /** The ids of spare events that are never delivered. */
    lost: new Set(),
    linked: new Set(),
    /** Deliveries that Stripe has had no 200 for yet. */
    unanswered: 0,
  };

  auditor.mayTakeBeyond = (id) => mayTakeBeyond(world, id);

  /** The app, and the mail provider behind the job. */
  const receive = (call) => {
    const { id, type, purchaseId } = rewrite("Receive", call, scheduler.worker);
    return gate.pass({ kind: "receiver", label: `${type} ${purchaseId}` }, () => {
      if (world.received.some((earlier) => earlier.id === id)) count("the receiver saw an id again");
      world.received.push({ id, type, purchaseId });
    });
  };
  world.fetch = async (_, { headers, body, signal }) => {
    const { type, data } = JSON.parse(body);
    const aborted = new Promise((_resolve, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
    await Promise.race([receive({ id: headers["webhook-id"], type, purchaseId: data.purchaseId }), aborted]);
    return { ok: true, status: 200 };
  };
  const sendReceipt = ({ purchaseId }, { idempotencyKey: id }) => receive({ id, type: "receipt", purchaseId });
  const settings = settingsOf(shopConfig(world, terms, sendReceipt));
  let edited;
  const settingsAt = (ms) => {
    if (!(ms > world.edit?.atMs)) return settings;
    edited ??= settingsOf(shopConfig(world, editedTerms(world), sendReceipt));
    return edited;
  };

  const lag = (writes) => {
    const missing = world.indexIsStale ? Math.min(writes, scheduler.pick([0, 1, 3, 8])) : 0;
    if (missing > 0) count("the due index was stale");
    return missing;
  };
  world.table = newTable({ onWrite: (changes) => auditor.onWrite(changes), lag });
  world.queues = {
    events: new Fifo(scheduler, eventQueue(settings), count),
    outbox: new Fifo(scheduler, OUTBOX_QUEUE, count),
  };
  const wire = wireOf(world, rewrite);
  const { dynamo, sqs } = clients(wire);
  const stripe = history.shop.hasKey ? gatedStripe(world, world.stripeNow) : undefined;
  world.app = {
    get settings() {
      return settingsAt(scheduler.worker?.startedAt);
    },
    table: { client: dynamo, name: TABLE_NAME },
    queue: { client: sqs, url: "events" },
    outboxQueue: { client: sqs, url: "outbox" },
    tableNames: new Map(),
    telemetry: { log: (_, message, fields) => observe(world, message, fields), measure() {} },
    now: () => scheduler.localNow(),
    stripe: async () => stripe,
    signingSecrets: async () => [SANDBOX_SECRET],
    authorization: async () => [SANDBOX_TOKEN],
    notifySecrets: async () => ["whsec_c2ltdWxhdGlvbg=="],
  };
  // Its reads meet no fault, and take no turn.
  world.observer = new Product(undefined, () => scheduler.now, world.table);
  Object.defineProperty(world.observer.app, "settings", { get: () => settingsAt(scheduler.now) });
  scheduler.sources.push(poller(world, wire, "events", consume), poller(world, wire, "outbox", dispatch));
  return world;
}

/** An error that no fault explains is a fault of the product, even if a retry would hide it. */
const EXPLAINED =
  /^(TimeoutError|ConnectionLost|Throttling\w+|Contention\w+|Deadline\w+|LeaseLost\w+|\w+Stopped\w*|StripeUnavailable\w+|RequestError|TransactionConflict\w+)$/;

function observe(
  { count, auditor, scheduler },
  message,
  { errorClass, errorMessage, state, notices = [], requeued, outbox, accounts },
) {
  if (errorClass) {
    scheduler.note(`logs ${errorClass}`);
    auditor.require(EXPLAINED.test(errorClass), "no surprise", `${message}: ${errorClass}: ${errorMessage}`);
    if (/^(Deadline|WorkerStopped|DispatcherStopped)/.test(errorClass)) count(`an attempt ended in ${errorClass}`);
    if (message === "attempt" && state === "processed") count("a failed attempt found its event processed");
  }
  for (const type of notices) count(`${type} was told`);
  if (message === "left to the sweeper") count("a send after a commit failed");
  if (requeued) count("the sweeper queued an event");
  if (accounts?.caughtUp) count("the sweeper brought an account up to date");
  if (outbox?.requeued) count("the sweeper queued an outbox row");
}

/** Lambda's event source: hands out batches, and deletes the messages that are not reported as failed. */
function poller(world, wire, name, handle) {
  const { scheduler, queues, history } = world;
  let running = 0;
  async function invoke(records) {
    const endsAt = scheduler.now + WORKER_TIMEOUT_SECONDS * SECOND;
    const { batchItemFailures } = await handle(world.app, records, () => endsAt - scheduler.now);
    for (const { messageId, receiptHandle: ReceiptHandle } of records) {
      if (batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === messageId)) continue;
      await wire("DeleteMessage", { QueueUrl: name, ReceiptHandle });
    }
  }
  return {
    dueAt: () => (running < WORKERS_PER_QUEUE ? Math.max(queues[name].dueAt(), world.blackoutUntil) : Infinity),
    run() {
      const records = queues[name].receive(name === "events" ? history.batchSize : 1);
      if (records.length === 0) return;
      if (records.length > 1) world.count("a batch held several messages");
      running++;
      scheduler.spawn(
        handle.name,
        () => invoke(records),
        () => running--,
      );
    },
  };
}
