import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";
import { isPlain } from "../config/checks.js";
import { ConfigError, settingsOf, type Where } from "../config/settings.js";
import type { Settings } from "../config/types.js";
import { buildWithConfig, USER_CONFIG } from "./bundle.js";
import { type Dependence, dependencesOf, LAMBDAS_OWN } from "./config-variables.js";
import { handlerVariables } from "./handler-variables.js";

/** Runs and checks a TypeScript or JavaScript configuration. It is synchronous, as a construct has to be. */
export function loadSettings(configFile: string, mode?: string, where?: Where): Settings {
  const file = resolve(configFile);
  const config = run(compile(file), file).default;
  // A file with no exports at all gives an empty object, which would pass for a shop with no catalog.
  if (config === undefined || (isPlain(config) && Object.keys(config).length === 0)) {
    const fix = "write export default defineConfig({ catalog: { ... } }), or { notify: { ... } } for plain orders";
    throw new ConfigError([`${file} has no default export, or an empty one; ${fix}`]);
  }
  return settingsOf(config, mode, where);
}

/** The variables that the configuration's settings and handlers depend on. */
export function loadDependences(configFile: string): Dependence[] {
  const file = resolve(configFile);
  const code = compile(file);
  const ofSettings = dependencesOf(() => run(code, file).default);
  const ofHandlers = handlerVariables(code, run(code, file).default)
    .filter((name) => !LAMBDAS_OWN.test(name) && !ofSettings.some(({ variable }) => variable === name))
    .map((variable): Dependence => ({ variable, settings: ["handlers"], isOfHandler: true }));
  return [...ofSettings, ...ofHandlers];
}

function compile(file: string): string {
  return buildWithConfig(file, {
    // Through a namespace, so that a missing default export gets our message and not the bundler's.
    stdin: {
      contents: `import * as all from "${USER_CONFIG}"; export default all.default;`,
      resolveDir: dirname(file),
      // As .mjs it finds the default of a CommonJS file by the same rule as the functions do.
      sourcefile: "load.mjs",
    },
    format: "cjs",
    define: { "import.meta.url": JSON.stringify(pathToFileURL(file)) },
    write: false,
  });
}

function run(code: string, file: string): { default?: unknown } {
  const module = { exports: {} };
  try {
    compileFunction(code, ["module", "require"])(module, createRequire(file));
  } catch (cause) {
    throw new Error(`The configuration ${file} threw while it was loaded: ${cause}`, { cause });
  }
  return module.exports;
}
