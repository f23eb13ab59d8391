import { ConfigError } from "../config/settings.js";
import { RUN_HANDLERS } from "./functions.js";

// A configuration runs here, and again in each function, which has none of this shell's variables. To learn whether
// that matters, it is run again with a variable taken away or made up, and its settings are compared. A variable that
// only a job reads, or that a library reads to no effect, changes no setting.

/** Lambda sets these in every function. */
export const LAMBDAS_OWN = /^(AWS_(DEFAULT_)?REGION|AWS_EXECUTION_ENV|(AWS_)?LAMBDA_\w+)$/;
const MADE_UP = "1";
const MAX_DEPTH = 8;
const MAX_NAMED = 5;

/** Settings that depend on a variable. */
export interface Dependence {
  readonly variable: string;
  /** Their paths. None if the module does not load without the variable. */
  readonly settings: readonly string[];
  /** A handler reads it, so only the functions that run handlers need it. */
  readonly isOfHandler?: true;
}

type Overrides = ReadonlyMap<string, string | undefined>;

/** `evaluate` runs the module anew, and gives its default export. */
export function dependencesOf(evaluate: () => unknown): Dependence[] {
  const read = new Set<string>();
  const run = (overrides: Overrides): Map<string, string> => leavesOf(withEnvironment(overrides, read, evaluate));
  const real = run(new Map());
  if (read.size === 0) return [];
  // A setting that is made from the clock differs on every run, and no variable is to blame.
  const unsteady = differences(real, run(new Map()));
  // Those that made no difference stay away, as they will in Lambda, so that one which stands in for them shows.
  const needless = new Map<string, undefined>();
  const dependences: Dependence[] = [];
  // It grows meanwhile, since taking one variable away can make the module turn to another.
  for (const variable of read) {
    if (LAMBDAS_OWN.test(variable)) continue;
    const isSet = process.env[variable] !== undefined;
    try {
      const flipped = run(new Map([...needless, [variable, isSet ? undefined : MADE_UP]]));
      const settings = differences(real, flipped).filter((path) => !unsteady.includes(path));
      if (settings.length > 0) dependences.push({ variable, settings });
      else needless.set(variable, undefined);
    } catch {
      // A made-up value that a library rejects says nothing about the settings.
      if (isSet) dependences.push({ variable, settings: [] });
    }
  }
  return dependences;
}

/** The module runs synchronously, so no other code sees the stand-in. */
function withEnvironment(overrides: Overrides, read: Set<string>, evaluate: () => unknown): unknown {
  const real = process.env;
  const get = (_: unknown, name: string | symbol): unknown => {
    if (typeof name === "symbol" || name in Object.prototype) return Reflect.get(real, name);
    read.add(name);
    return overrides.has(name) ? overrides.get(name) : real[name];
  };
  process.env = new Proxy<NodeJS.ProcessEnv>(real, {
    get,
    has: (_, name) => get(real, name) !== undefined,
    set: (_, name, value) => Reflect.set(real, name, value),
  });
  try {
    return evaluate();
  } finally {
    process.env = real;
  }
}

/** By path. `mode` is left out, since the stack tells the functions theirs. */
function leavesOf(value: unknown, path: readonly string[] = [], leaves = new Map<string, string>()): typeof leaves {
  if (value === undefined || path.join() === "mode") return leaves;
  if (typeof value !== "object" || value === null || value instanceof Date || path.length === MAX_DEPTH)
    return leaves.set(path.join("."), value instanceof Date ? String(value.getTime()) : String(value));
  leaves.set(path.join("."), "object");
  for (const [key, inner] of value instanceof Map ? value : Object.entries(value))
    leavesOf(inner, [...path, key], leaves);
  return leaves;
}

function differences(one: ReadonlyMap<string, string>, other: ReadonlyMap<string, string>): string[] {
  return [...new Set([...one.keys(), ...other.keys()])].filter((path) => one.get(path) !== other.get(path));
}

/** `lacking` names the functions that will not have a variable. No message quotes a value, which may be a secret. */
export function variablesError(
  dependences: readonly Dependence[],
  lacking: (variable: string) => readonly string[],
): ConfigError | undefined {
  const problems = dependences.flatMap(({ variable, settings, isOfHandler }) => {
    const functions = lacking(variable).filter((name) => !isOfHandler || RUN_HANDLERS.some((each) => each === name));
    if (functions.length === 0) return [];
    const more = settings.length > MAX_NAMED ? ` and ${settings.length - MAX_NAMED} more` : "";
    const what = settings.length > 0 ? `${settings.slice(0, MAX_NAMED).join(", ")}${more}: depends on` : "It needs";
    return `${what} the variable ${variable}, which these functions will not have: ${functions.join(", ")}`;
  });
  if (problems.length === 0) return undefined;
  return new ConfigError([
    ...problems,
    'Write the values in the file, by stage if they differ: prices: { test: ["price_1"], live: ["price_2"] }.',
    "Or give it to those functions with addEnvironment. A job's variable is the dispatcher's, and is read inside the job.",
  ]);
}
