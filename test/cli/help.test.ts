import stringWidth from "string-width";
import { expect, it } from "vitest";
import { HELP_NOTES } from "../../lib/cli/help.js";
import { program } from "../../lib/cli/program.js";

it.each(Object.entries(HELP_NOTES))("ends the help of %s with its notes, within 80 columns", (name, notes) => {
  let help = "";
  const command = program().commands.find((each) => each.name() === name);
  command.configureOutput({ writeOut: (text) => (help += text), getOutHelpWidth: () => 80 }).outputHelp();
  const after = help.slice(help.indexOf(`\n${notes[0].slice(0, 20)}`));
  expect(after.trim().split(/\s+/)).toEqual(notes.join(" ").split(" "));
  expect(Math.max(...after.split("\n").map((line) => stringWidth(line)))).toBeLessThanOrEqual(80);
});
