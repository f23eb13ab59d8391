import { createRequire } from "node:module";
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { SECRET_NAMES, SECRETS, type SecretName } from "../deployment/secrets.js";
import { countOption, DEFAULT_CONFIG, DEFAULT_PORT, DRY_RUN, portNumber, withDeploymentFlags } from "./flags.js";
import { addHelpNotes } from "./help.js";
import { invocation } from "./hints.js";
import { addOperatorCommands } from "./operate/commands.js";
import { CliError, EXIT, reportError } from "./output.js";
import type { SecretOptions } from "./secrets/secret.js";

/** Longer than the functions keep an old secret. */
const SMOKE_TIMEOUT_SECONDS = 75;
const CONSOLE_PORT = ["--console-port <port>", "the console's port on 127.0.0.1, or 0 for any", portNumber, 0] as const;
const NAMES = SECRET_NAMES.join(", ");

function urlOption(text: string): string {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (url?.protocol !== "https:") throw new InvalidArgumentError("Give the whole address, from https:// on.");
  return url.pathname === "/" ? new URL("/webhook", url).href : url.href;
}

/** Not commander's own checks, whose messages would repeat a secret that was typed as an argument. */
function secretNameIn([word = "", ...more]: readonly string[]): SecretName {
  const plain = (text: string): string => text.trim().toLowerCase().replaceAll("_", "-");
  const name = SECRET_NAMES.find((each) => [each, plain(SECRETS[each].local)].includes(plain(word)));
  if (!name) throw new CliError("usage", `Name the secret: ${NAMES}. Its value is never an argument.`);
  if (more.length === 0) return name;
  const why = "A value is never an argument, where the shell's history and other users can see it.";
  throw new CliError("usage", `${why} Leave it out for a prompt, or pipe it in. Nothing was changed.`);
}

type SecretModule = typeof import("./secrets/secret.js");
type SecretAction = (name: SecretName, options: SecretOptions) => Promise<void>;

function addSecretCommands(secret: Command): void {
  const load = (): Promise<SecretModule> => import("./secrets/secret.js");
  const onOne = (verb: string, runIn: (module: SecretModule) => SecretAction): Command =>
    withDeploymentFlags(secret.command(verb))
      .argument("<name>", NAMES)
      .allowExcessArguments()
      .action(async (_, options, { args }: Command) => runIn(await load())(secretNameIn(args), options));
  const generate = ["--generate", "make a random value, for a token or notify"] as const;

  withDeploymentFlags(secret.command("list"))
    .description("say which secrets are set, by their fingerprints")
    .action(async (options) => (await load()).listSecrets(options));
  onOne("set", ({ setSecret }) => setSecret)
    .description("store a value from a prompt or standard input, in place of the others")
    .option(...generate);
  onOne("rotate", ({ rotateSecret }) => rotateSecret)
    .description("store a new value, and keep the old ones in force")
    .option(...generate);
  onOne("revoke", ({ revokeSecret }) => revokeSecret)
    .description("end every value but the newest")
    .option("--fingerprint <hex>", "end only this one")
    .addOption(new Option("--all", "end the newest too").conflicts("fingerprint"));
  onOne("show", ({ showSecret }) => showSecret).description("print the newest value of a token or of notify");
}

export function addSetupCommands(program: Command): void {
  const url = ["--url <url>", "the address that Stripe sends to, if it is a proxy's or a tunnel's"] as const;
  withDeploymentFlags(program.command("setup"))
    .description("create or update the Stripe endpoint, and store its secret and a key")
    .option("--store-key", "store the key for the functions, even if they have one")
    .option("--no-store-key", "store no key, even if they have none")
    .option("--replace", "make a new endpoint with a new secret, and delete the old one")
    .option("--account-api-version", "give a new endpoint the account's default API version, and pin none")
    .option(...url, urlOption)
    .option(...DRY_RUN)
    .action(async (options) => (await import("./setup/setup.js")).setup(options));
  addSecretCommands(program.command("secret").description("list, set, rotate, revoke or show the secrets"));
  withDeploymentFlags(program.command("doctor"))
    .description("check the table, the quota, the secrets, the endpoint, the key, the prices and the portal")
    .option(...url, urlOption)
    .action(async (options) => (await import("./doctor/doctor.js")).doctor(options));
  withDeploymentFlags(program.command("smoke"))
    .description("send a made-up sale and its refund to a test deployment, and check the results")
    .option("--sku <sku>", "the product to sell (default: the first with credits)")
    .option("--timeout <seconds>", "how long each step may take", countOption(3600), SMOKE_TIMEOUT_SECONDS)
    .action(async (options) => (await import("./smoke/smoke.js")).smoke(options));
}

/** A command loads its code when it runs, so that none pays for another's imports. */
export function program(): Command {
  const paidonce = new Command("paidonce")
    .description("Makes each Stripe payment take effect exactly once.")
    .version(createRequire(import.meta.url)("paidonce/package.json").version, "--version", "print the version")
    .exitOverride()
    .showHelpAfterError("--help lists the arguments and the flags.");
  paidonce.commandsGroup("On this machine:");
  paidonce
    .command("init")
    .description("write a starter configuration")
    .option("--config <file>", "the file to write", DEFAULT_CONFIG)
    .action(async (flags) => (await import("./init.js")).init(flags));
  paidonce
    .command("dev")
    .description("run the whole pipeline on this machine")
    .showHelpAfterError(`--help lists the flags. They are given like this: ${invocation("dev --port 4243")}`)
    .option("--port <port>", "the port on 127.0.0.1", portNumber, DEFAULT_PORT)
    .option(...CONSOLE_PORT)
    .option("--config <file>", "the configuration module", DEFAULT_CONFIG)
    .option("--data <dir>", "keep the table in this folder")
    .option("--mode <mode>", "test or live, instead of the configuration's")
    .addOption(
      new Option("--fake-stripe", "play Stripe on the next port: Checkout, the portal, renewals").conflicts("data"),
    )
    .action(async (flags) => (await import("./dev.js")).dev(flags));
  paidonce
    .command("demo")
    .description("play a purchase, duplicates, an early refund, a crash and next month, and print the ledger")
    .option("--console", "play three months of a shop instead, and leave its console open")
    .action(async (flags) => (await import("./demo/demo.js")).demo(flags));
  withDeploymentFlags(paidonce.command("advance"))
    .description("move the local runner's clock forward")
    .argument("<span...>", "such as 12h, 31d, 1mo or 1y, or a time: 2030-01-31T09:00Z")
    .action(async (span, flags) => (await import("./advance.js")).advance(span, flags));
  withDeploymentFlags(paidonce.command("console"))
    .description("serve the web console of a deployment, on 127.0.0.1")
    .option("--allow-changes", "let it change a live deployment")
    .option(...CONSOLE_PORT)
    .action(async (flags) => (await import("./console.js")).openConsole(flags));
  addSetupCommands(paidonce.commandsGroup("Setting up:"));
  addOperatorCommands(paidonce);
  addHelpNotes(paidonce);
  return paidonce;
}

/** Runs one command, reports its error if it has one, and sets the exit code. */
export async function run(args: readonly string[]): Promise<void> {
  // Not from the parsed options, since the error may be that they cannot be parsed.
  const json = args.includes("--json");
  try {
    await program().parseAsync(args, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) process.exitCode = reportError({ json }, error);
    else if (error.exitCode === EXIT.ok) process.exitCode = EXIT.ok;
    else if (!json) process.exitCode = EXIT.usage;
    else process.exitCode = reportError({ json }, new CliError("usage", error.message.replace(/^error: /, "")));
  }
}
