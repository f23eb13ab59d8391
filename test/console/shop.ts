import { pack, useOperatedWorlds } from "../operations/context.js";
import { consoleOn } from "./client.js";

/** As `useOperatedWorlds`. In each world ann has bought `pi_1`, and a console is open. */
export function useShops() {
  const newWorld = useOperatedWorlds();
  return async ({ console: more, ...options } = {}) => {
    const world = await newWorld(options);
    const bought = pack(1, "ann");
    await world.play(bought.completed);
    const queues = { events: { queue: world.queue, deadLetters: world.deadLetters }, outbox: world.outbox };
    const client = await consoleOn({ ...world.context, queues }, more);
    const change = (name, input) => world.whileDraining(client.change(name, input));
    return { ...world, ...client, change, bought };
  };
}
