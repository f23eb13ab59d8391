import { sale } from "../stories/cast.js";
import { useWorlds } from "../world.js";

export const pack = (n, account_id, more) => sale({ n, metadata: { sku: "pack-100", account_id, ...more } });

/** As `useWorlds`, and each world has the `context` that operations take. */
export function useOperatedWorlds() {
  const newWorld = useWorlds();
  return async () => {
    const world = await newWorld();
    const { table, app } = world;
    const context = { table, inbox: app, outbox: app, hasConfig: true, settings: () => app.settings };
    return Object.assign(world, { context });
  };
}
