import { Annotations, Stack } from "aws-cdk-lib";
import type { CfnFunction, Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import { addressMatcher } from "../config/addresses.js";
import { ConfigError } from "../config/settings.js";
import type { Settings } from "../config/types.js";
import { variablesError } from "../deployment/config-variables.js";
import { CONFIGURED_FUNCTIONS, type FunctionName } from "../deployment/functions.js";
import { loadDependences } from "../deployment/load-config.js";

// Configurations that work on the machine that deploys them, and not in Lambda.

const isOwnAddress = addressMatcher(["127.0.0.0/8", "0.0.0.0", "::1", "::"]);

function isLoopback(url: string): boolean {
  const { hostname } = new URL(url);
  return /(^|\.)localhost\.?$/.test(hostname) || isOwnAddress(hostname.replace(/[[\]]/g, ""));
}

/** A test stack is only warned, since one configuration often serves it and the local runner. */
export function checkDestinations(scope: Construct, { notify, mode }: Settings): void {
  const problems = [...notify]
    .filter(([, { url }]) => isLoopback(url))
    .map(
      ([name, { url }]) =>
        `notify.${name}.url: received an address on ${new URL(url).host}, expected one that Lambda can reach. ` +
        'Give each stage its own: url: { local: "http://...", test: "https://...", live: "https://..." }',
    );
  if (problems.length === 0) return;
  if (mode === "live") throw new ConfigError(problems);
  Annotations.of(scope).addWarningV2("paidonce:loopbackDestination", problems.join("\n"));
}

/** At synth, and not now, because the app may yet give the functions a variable with `addEnvironment`. */
export function checkVariables(
  scope: Construct,
  configFile: string,
  functions: Readonly<Record<FunctionName, LambdaFunction>>,
): void {
  const dependences = loadDependences(configFile);
  const has = (name: FunctionName, variable: string): boolean => {
    const { environment } = functions[name].node.defaultChild as CfnFunction;
    return Object.hasOwn(Stack.of(scope).resolve(environment).variables, variable);
  };
  const lacking = (variable: string): string[] => CONFIGURED_FUNCTIONS.filter((name) => !has(name, variable));
  scope.node.addValidation({ validate: () => [variablesError(dependences, lacking)?.message ?? []].flat() });
}
