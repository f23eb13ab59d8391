import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { defineConfig, type TestUserConfig } from "vitest/config";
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
    // Most objects live for one request. With Node's 16 MB for those, a tenth of the time goes to collecting them.
    execArgv: ["--max-semi-space-size=64"],
    env: {
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
      CDK_DISABLE_CLI_TELEMETRY: "true",
      // A runner keeps its console's key there, and by default in the home folder.
      XDG_CACHE_HOME: join(import.meta.dirname, "node_modules", ".cache"),
    },
  },
});

const SLOW = "test/**/*.slow.test.ts";
const BROWSER = "test/**/*.browser.test.ts";

const FILES = readdirSync(join(import.meta.dirname, "test"), { recursive: true, encoding: "utf8" })
  .map((file) => `test/${file.replaceAll(sep, "/")}`)
  .filter((file) => file.endsWith(".test.ts"));
const filesWith = (pattern: RegExp): string[] =>
  FILES.filter((file) => pattern.test(readFileSync(join(import.meta.dirname, file), "utf8")));

// Loading and warming up the SDK costs more than most files' tests do, so fast files share their processes.
// One that replaces a module, the clock or the environment cannot. The simulation takes over the timers, so its files
// share processes of their own, where no server has left anything running.
const mocking = filesWith(/\bvi\.(mock|doMock|useFakeTimers|setSystemTime|stubEnv|stubGlobal)\(/);
const simulated = filesWith(/\/(simulate|explore)\.js"/);

const project = (test: TestUserConfig) => ({ ...shared, test: { ...shared.test, ...test } });

export default defineConfig({
  test: {
    // Some tests wait for real timeouts, and the spare worker uses their core meanwhile.
    maxWorkers: availableParallelism() + 1,
    projects: [
      project({
        name: "fast",
        include: ["test/**/*.test.ts"],
        exclude: [SLOW, BROWSER, ...mocking, ...simulated],
        isolate: false,
      }),
      project({ name: "fast-simulated", include: simulated, exclude: [SLOW, BROWSER, ...mocking], isolate: false }),
      project({ name: "fast-isolated", include: mocking, exclude: [SLOW, BROWSER] }),
      project({ name: "slow", include: [SLOW] }),
      project({ name: "browser", include: [BROWSER] }),
    ],
  },
});
