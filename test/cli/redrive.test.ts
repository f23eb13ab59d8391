import {
  GetQueueAttributesCommand,
  ListMessageMoveTasksCommand,
  SQSClient,
  StartMessageMoveTaskCommand,
} from "@aws-sdk/client-sqs";
import { mockClient } from "aws-sdk-client-mock";
import { describe, expect, it, vi } from "vitest";
import { connect } from "../../lib/cli/connect.js";
import { paidonce } from "../runner.js";
import { PACK, sale } from "../stories/cast.js";
import { useWorlds } from "../world.js";

vi.mock("../../lib/cli/connect.js", async (original) => ({ ...(await original()), connect: vi.fn() }));

const newWorld = useWorlds();
const SourceArn = "arn:aws:sqs:eu-west-1:111122223333:dead.fifo";
const OLD = { Status: "COMPLETED", StartedTimestamp: 1, ApproximateNumberOfMessagesMoved: 99 };
const task = (Status, moved, more) => ({
  Status,
  StartedTimestamp: 2,
  ApproximateNumberOfMessagesMoved: moved,
  ...more,
});

/** A stack whose dead-letter queue holds `depth` messages, and lists these tasks in turn. */
async function stack(depth, ...tasks) {
  const world = await newWorld();
  const client = new SQSClient({ region: "eu-west-1" });
  const sqs = mockClient(client);
  sqs
    .on(GetQueueAttributesCommand)
    .resolves({ Attributes: { ApproximateNumberOfMessages: `${depth}`, QueueArn: SourceArn } });
  sqs.on(ListMessageMoveTasksCommand).callsFake(() => ({ Results: tasks.splice(0, 1) }));
  const events = { queue: world.queue, deadLetters: { client, url: "dead" } };
  const context = {
    table: world.table,
    inbox: world.app,
    queues: { events },
    outbox: world.app,
    command: (args) => ["paidonce", args].flat().join(" "),
  };
  connect.mockImplementation(async ({ json }) => ({ ...context, json }));
  return { world, started: () => sqs.commandCalls(StartMessageMoveTaskCommand).map(({ args }) => args[0].input) };
}

describe("redrive on AWS", () => {
  it("starts a move task at the given rate, and follows it and not the one before", async () => {
    const { started } = await stack(7, OLD, OLD, task("RUNNING", 3), task("COMPLETED", 7));
    expect(await paidonce(["redrive", "--rate", "5", "--json"])).toMatchObject({
      code: 0,
      json: { found: 7, moved: 7 },
    });
    expect(started()).toEqual([{ SourceArn, MaxNumberOfMessagesPerSecond: 5 }]);
  });

  it("follows a task that is running already", async () => {
    const { started } = await stack(7, task("RUNNING", 1), task("COMPLETED", 8));
    expect((await paidonce(["redrive"])).stdout).toContain("Moved 8 messages");
    expect(started()).toEqual([]);
  });

  it("says why a task failed", async () => {
    await stack(7, OLD, task("FAILED", 2, { FailureReason: "AccessDenied" }));
    const stderr = expect.stringContaining("after 2 messages (FAILED: AccessDenied)");
    expect(await paidonce(["redrive"])).toMatchObject({ code: 1, stderr });
  });

  it("starts nothing in a dry run, or at a rate that SQS refuses", async () => {
    const { started } = await stack(7);
    expect((await paidonce(["redrive", "--dry-run"])).stdout).toMatch(
      /^Would move all the dead letters back to the queue: 7 messages now\./,
    );
    for (const rate of ["0.5", "501"]) expect((await paidonce(["redrive", "--rate", rate])).code).toBe(2);
    expect(started()).toEqual([]);
  });

  it("points to replay for dead events whose messages have expired", async () => {
    const { world, started } = await stack(0);
    world.reconfigure({ handlers: { "purchase.paid": () => "no effect" } });
    await world.play(sale({ metadata: PACK }).completed);
    expect((await paidonce(["redrive"])).stdout).toMatch(/is empty[\s\S]*1 event is dead[\s\S]*replay --state dead/);
    expect(started()).toEqual([]);
  });
});
