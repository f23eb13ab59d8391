import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import tsconfig from "./tsconfig.json" with { type: "json" };

// The manual's examples import the package by name.
const alias = Object.entries(tsconfig.compilerOptions.paths).map(([name, [path]]) => ({
  find: new RegExp(`^${name}$`),
  replacement: fileURLToPath(new URL(path, import.meta.url)),
}));

export const shared = defineConfig({
  resolve: { alias },
  test: {
    testTimeout: 60_000,
    hookTimeout: 120_000,
    env: {
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
      CDK_DISABLE_CLI_TELEMETRY: "true",
    },
  },
});

const SLOW = "test/**/*.slow.test.ts";

export default defineConfig({
  test: {
    projects: [
      { ...shared, test: { ...shared.test, name: "fast", include: ["test/**/*.test.ts"], exclude: [SLOW] } },
      { ...shared, test: { ...shared.test, name: "slow", include: [SLOW] } },
    ],
  },
});
