import * as v from "valibot";

// The client's types import nothing, and no function checks its own answers. So the types stay plain interfaces, and
// the schemas of this folder, which no function imports, fail to compile unless they say exactly the same.

type Same<A, B> = [A, B] extends [B, A] ? unknown : never;

type Frozen<Value> = Value extends object ? { readonly [Field in keyof Value]: Frozen<Value[Field]> } : Value;

type Describing<Type, Entries extends v.ObjectEntries> = {
  [Field in keyof Type | keyof Entries]: Field extends keyof Type & keyof Entries
    ? Same<Frozen<Type[Field]>, Frozen<v.InferOutput<Entries[Field]>>>
    : never;
};

/** A compile error here means that a field was added to the type, or changed. Do the same, and run `npm run openapi`. */
export function shapeOf<Type>(): <const Entries extends v.ObjectEntries>(
  entries: Entries & Describing<Type, Entries>,
) => v.ObjectSchema<Entries, undefined> {
  return (entries) => v.object(entries);
}

export function about<Schema extends v.GenericSchema>(
  description: string,
  schema: Schema,
): v.GenericSchema<v.InferInput<Schema>, v.InferOutput<Schema>> {
  return v.pipe(schema, v.description(description));
}

export const string = v.string();
export const strings = v.array(string);
export const stringOrNull = v.nullable(string);
export const boolean = v.boolean();
export const integer = v.pipe(v.number(), v.integer());
export const byUnit = v.record(string, integer);
export const time = v.pipe(v.string(), v.isoTimestamp());
export const timeOrNull = v.nullable(time);
