import { isPlain } from "./checks.js";

/** Where a configuration runs: on this machine, or in a stack of either mode. */
export type Stage = "local" | "test" | "live";

/** One value, or one for each stage. Without `local`, this machine takes the value of its mode. */
export type PerStage<Value> = Value | { readonly [Name in Stage]?: Value };

const STAGES: readonly string[] = ["local", "test", "live"] satisfies Stage[];

// The settings that can differ by stage: those about something outside, of which each stage has its own.
const STAGED_SETTINGS = ["stripeAccount", "grantsFrom"];
const STAGED_FIELDS: Readonly<Record<string, readonly string[]>> = {
  catalog: ["prices", "products"],
  notify: ["url"],
  tables: ["tableName"],
};

/** The configuration with one value in the place of each `PerStage`: that of the first of `stages` that it has. */
export function forStage(config: object, stages: readonly Stage[]): { config: object; problems: string[] } {
  const problems: string[] = [];
  const choose = (value: unknown, path: string): unknown => {
    if (!isPlain(value)) return value;
    const byStage = new Map(Object.entries(value).filter(([, each]) => each !== undefined));
    const stranger = [...byStage.keys()].find((name) => !STAGES.includes(name));
    const stage = stages.find((name) => byStage.has(name));
    if (stranger !== undefined)
      problems.push(`${path}: received the stage ${JSON.stringify(stranger)}, expected local, test or live`);
    else if (!stage) problems.push(`${path}: received no value for ${stages.join(" or ")}, expected one`);
    return stage && byStage.get(stage);
  };

  const chosen: Record<string, unknown> = { ...config };
  for (const name of STAGED_SETTINGS) if (name in chosen) chosen[name] = choose(chosen[name], name);
  for (const [section, staged] of Object.entries(STAGED_FIELDS)) {
    const given = chosen[section];
    if (!isPlain(given) && !(given instanceof Map)) continue;
    const entries = [...(given instanceof Map ? given : Object.entries(given))].map(([name, entry]) => {
      if (!isPlain(entry)) return [name, entry] as const;
      const fields = Object.entries(entry).map(([field, value]) => [
        field,
        staged.includes(field) ? choose(value, `${section}.${name}.${field}`) : value,
      ]);
      return [name, Object.fromEntries(fields)] as const;
    });
    chosen[section] = given instanceof Map ? new Map(entries) : Object.fromEntries(entries);
  }
  return { config: chosen, problems };
}
