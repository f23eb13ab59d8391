import fc from "fast-check";
import { expect } from "vitest";

/** What a field may hold instead of its value. `undefined` removes it. */
export const JUNK = [
  ...[undefined, null, true, false],
  ...[0, -1, 1.5, Number.MAX_SAFE_INTEGER, 1e308],
  ...["", " ", "7 ", "__proto__", "constructor", "\u0000\n\u001b[2J", "山田#\\😀\uffff", "\ud800", "x".repeat(5000)],
  ...[[], [null], [[]], {}, { id: {} }, { toString: 1 }, JSON.parse('{"__proto__": {"id": "x"}}')],
];

export const junk = fc.oneof({ arbitrary: fc.constantFrom(...JUNK), weight: 4 }, fc.jsonValue({ maxDepth: 2 }));

/** The path of every field and list item, at any depth. */
export function pathsIn(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [[key], ...pathsIn(inner).map((path) => [key, ...path])]);
}

/** A copy with `value` at the path, as it would be after a trip through JSON. */
export function withValue(object, path, value) {
  const replaced = (parent, [key, ...rest]) =>
    Object.assign(Array.isArray(parent) ? [] : {}, parent, {
      [key]: rest.length > 0 ? replaced(parent[key], rest) : value,
    });
  return JSON.parse(JSON.stringify(replaced(object, path)));
}

/** The object with junk in one field. */
export const damaged = (object) =>
  fc.tuple(fc.constantFrom(...pathsIn(object)), junk).map(([path, value]) => withValue(object, path, value));

/** The bytes with a stretch cut out or overwritten. */
export const spliced = (bytes) =>
  fc
    .tuple(fc.nat(bytes.length - 1), fc.nat(12), fc.uint8Array({ maxLength: 4 }))
    .map(([at, cut, added]) => Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + cut)]));

/** Checks `runs` seeded samples. `check` names what became of each, and every one of `outcomes` must occur. */
export async function forAll(arbitrary, { runs, outcomes }, check) {
  const seen = new Set();
  const property = fc.asyncProperty(arbitrary, async (sample) => void seen.add(await check(sample)));
  await fc.assert(property, { seed: 1, numRuns: runs });
  expect([...seen]).toEqual(expect.arrayContaining(outcomes));
}

/** A 4xx with a code and a short message. Returns the code. */
export function expectRefusal({ status, body }) {
  expect({ status: `${status}`, ...body }).toMatchObject({
    status: expect.stringMatching(/^4/),
    error: { code: expect.stringMatching(/^[a-z_]+$/), message: expect.stringMatching(/^\P{Cc}{10,3000}$/u) },
  });
  return body.error.code;
}

/** The event needs no more work, or died with a message that names a field. Returns its state. */
export async function expectSettled(world, id) {
  const { status, body } = await world.api("GET", `/v1/events/-?id=${encodeURIComponent(id)}`);
  expect(status).toBe(200);
  if (body.lastError) {
    const lastError = { class: "UnreadableObjectError", message: expect.stringMatching(/`[\w.]+` is missing or mal/) };
    expect(body).toMatchObject({ state: "dead", lastError });
  } else expect(["processed", "waiting"]).toContain(body.state);
  return body.state;
}
