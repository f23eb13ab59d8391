export const fixed = (value, digits = 2) =>
  value?.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits }) ?? "";
export const whole = (value) => fixed(value, 0);
export const dollars = (value) => `$${fixed(value)}`;

export function asMarkdown([heading, ...rows]) {
  const line = (cells) => `| ${cells.join(" | ")} |`;
  return [line(heading), `|${"---|".repeat(heading.length)}`, ...rows.map(line)].join("\n");
}

export function asText(table) {
  const rows = table.map((cells) => cells.map((cell) => cell.replace(/[*`]/g, "")));
  const widthOf = (column) => Math.max(...rows.map((cells) => cells[column].length));
  const padded = (cell, column) => (column === 0 ? cell.padEnd(widthOf(0)) : cell.padStart(widthOf(column)));
  return rows.map((cells) => cells.map(padded).join("  ")).join("\n");
}

/**
 * Replaces the table under each `<!-- bench: NAME -->` of a page. Several parts share a table that has `labels`, so a
 * row of it that was not measured this time stays as the page has it.
 */
export function withTables(page, tables) {
  return tables.reduce((text, { name, rows, labels }) => {
    const place = new RegExp(`<!-- bench: ${name} -->\\n((?:\\|.*\\n)*)`);
    const [, old] = place.exec(text) ?? [];
    if (old === undefined) throw new Error(`The page has no line <!-- bench: ${name} -->.`);
    const known = [...rows, ...old.split("\n").map((line) => line.slice(2, -2).split(" | "))];
    const kept = labels?.map((label) => known.find(([first]) => first === label)).filter(Boolean);
    return text.replace(place, () => `<!-- bench: ${name} -->\n${asMarkdown(kept ? [rows[0], ...kept] : rows)}\n`);
  }, page);
}
