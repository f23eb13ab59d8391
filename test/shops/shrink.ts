// Every field of a history has a default, so a smaller history is the same one with something taken away.

const NEEDED = [
  ...["shop", "steps", "at", "does", "by", "days", "periods", "hasKey", "seed"],
  ...["on", "fate", "skip", "times", "atMs", "account", "job"],
];
const WHOLE = ["statuses", "job"];

/** Where a history has something that it could do without, the larger parts first. */
function* partsOf(value, path = []) {
  if (typeof value !== "object" || value === null || WHOLE.includes(path.at(-1))) return;
  const keys = Object.keys(value).reverse();
  for (const key of keys) if (!NEEDED.includes(key)) yield [...path, key];
  for (const key of keys) yield* partsOf(value[key], [...path, key]);
}

function without(history, path) {
  const copy = structuredClone(history);
  const owner = path.slice(0, -1).reduce((value, key) => value?.[key], copy);
  if (owner?.[path.at(-1)] === undefined) return undefined;
  if (Array.isArray(owner)) owner.splice(path.at(-1), 1);
  else delete owner[path.at(-1)];
  return copy;
}

/** Takes away steps and fields, for as long as the same check fails. The limit is in runs, so this too is repeatable. */
export async function shrink(history, failure, failureOf, runs = Infinity) {
  let smallest = { history, failure };
  const isLarge = (path) => path.length === 1 || (path.length === 2 && path[0] === "steps");
  for (let before; before !== smallest; ) {
    before = smallest;
    for (const large of [true, false]) {
      for (const path of [...partsOf(smallest.history)].filter((each) => isLarge(each) === large)) {
        const smaller = without(smallest.history, path);
        const found = smaller && runs-- > 0 && (await failureOf(smaller));
        if (found && found.check === failure.check) smallest = { history: smaller, failure: found };
      }
    }
  }
  return smallest;
}
