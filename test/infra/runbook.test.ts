import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { expect, it } from "vitest";
import { addOperatorCommands } from "../../lib/cli/operate/commands.js";
import { addSetupCommands } from "../../lib/cli/program.js";

const runbook = readFileSync(join(import.meta.dirname, "../../docs/runbook.md"), "utf8");
const commands = new Set([...runbook.matchAll(/(?:^ *|`)paidonce ([^`\n]+)/gm)].map(([, words]) => words));

/** The real parser, with actions that do nothing. */
function parse(words) {
  const cli = new Command().exitOverride();
  addSetupCommands(cli);
  addOperatorCommands(cli);
  let ran = false;
  for (const command of cli.commands.flatMap((each) => (each.commands.length > 0 ? each.commands : each))) {
    command.action(() => {
      ran = true;
    });
  }
  cli.parse(words.match(/"[^"]*"|\S+/g), { from: "user" });
  return ran;
}

it.each([...commands])("takes the runbook's command: paidonce %s", (words) => {
  expect(parse(words)).toBe(true);
});
