import { defineConfig } from "vitest/config";
import { shared } from "../../vitest.config.js";

// The storage tests, with moto in the place of the embedded DynamoDB. `.ci/run moto` runs them.

export default defineConfig({
  ...shared,
  test: {
    ...shared.test,
    include: [
      "test/{aws/deployment,local/dynamo,api/accounts,api/checkouts}.test.ts",
      "test/{ledger,inbox,outbox,handlers,apply,sweeper,operations}/*.test.ts",
    ],
    // moto copies the whole table for each transaction, and this plays hundreds of large invoices. It runs with the slow tests.
    exclude: ["test/ledger/seats.slow.test.ts"],
    env: { ...shared.test?.env, THROUGH_SDK: "1" },
    setupFiles: ["test/moto/setup.ts"],
    // Each file starts by emptying the one server.
    fileParallelism: false,
    testTimeout: 180_000,
  },
});
