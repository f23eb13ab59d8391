import { createRequire } from "node:module";

// The engine's parsers would take a quarter of a run. So each expression is parsed once for each set of names and of
// value types, and later requests get that tree with their own values in it. It is still evaluated every time.

const require = createRequire(import.meta.url);
const MAX_KEYS = 10_000;

function withValues(tree, names, values) {
  if (typeof tree !== "object" || tree === null) return tree;
  if (names.has(tree)) return values[names.get(tree)];
  if (Array.isArray(tree)) return tree.map((branch) => withValues(branch, names, values));
  const copy = {};
  for (const field in tree) copy[field] = withValues(tree[field], names, values);
  return copy;
}

function cacheParser(parser) {
  const [{ parse }, parsed] = [parser, new Map()];
  parser.parse = (text, { context }) => {
    let key = text;
    for (const name in context.attrNames) key += `\0${name}\0${context.attrNames[name]}`;
    for (const name in context.attrVals) key += `\0${name}\0${Object.keys(context.attrVals[name])[0]}`;
    if (!parsed.has(key)) {
      const copies = Object.entries(context.attrVals ?? {}).map(([name, value]) => [name, { ...value }]);
      const tree = parse(text, { context: { ...context, attrVals: Object.fromEntries(copies) } });
      const placeholders = new Set(text.match(/[#:]\w+/g));
      parsed.set(key, { tree, placeholders, names: new Map(copies.map(([name, value]) => [value, name])) });
    }
    const { tree, names, placeholders } = parsed.get(key);
    for (const placeholder of placeholders) {
      delete context.unusedAttrNames[placeholder];
      delete context.unusedAttrVals[placeholder];
    }
    return withValues(tree, names, context.attrVals);
  };
}

/** An item's place in the store takes a hash of its key, several times for each request. */
function cacheKeys(db) {
  const [{ createKey }, known] = [db, new Map()];
  db.createKey = (item, table, index) => {
    if (index || !item.pk?.S || !item.sk?.S) return createKey(item, table, index);
    if (known.size === MAX_KEYS) known.clear();
    const name = `${item.pk.S}\0${item.sk.S}`;
    if (!known.has(name)) known.set(name, createKey(item, table));
    return known.get(name);
  };
}

const ITEM_FIELDS = ["Key", "Item", "ExpressionAttributeValues"];

/** Whether it is one string, number or flag, in the form that the engine's check of types would give it. */
function isScalar(value) {
  const [type, other] = Object.keys(value ?? {});
  const wanted = { S: "string", N: "string", BOOL: "boolean" }[type];
  return other === undefined && wanted !== undefined && typeof value[type] === wanted;
}

/** That check tries all ten types on each value. Here it sees only the values that are anything more than a scalar. */
function skipScalars(validations) {
  const { checkTypes } = validations;
  validations.checkTypes = (input, types) => {
    const fields = ITEM_FIELDS.filter((field) => types[field] && input[field]?.constructor === Object);
    const rest = { ...input };
    for (const field of fields) {
      rest[field] = {};
      for (const name in input[field]) if (!isScalar(input[field][name])) rest[field][name] = input[field][name];
    }
    const checked = checkTypes(rest, types);
    for (const field of fields) checked[field] = { ...input[field], ...checked[field] };
    return checked;
  };
}

let isCached = false;

export function cacheParsers() {
  if (isCached) return;
  isCached = true;
  cacheKeys(require("dynalite/db/index.js"));
  skipScalars(require("dynalite/validations"));
  for (const name of ["conditionParser", "updateParser"]) cacheParser(require(`dynalite/db/${name}`));
}
