import { recordCalls } from "../faults.js";

/**
 * For the promise that a shop which uses nothing new can roll back. Call it before the traffic. The function that it
 * returns lists what the release of format 1 would refuse: stored items by key, and messages sent since by body.
 */
export function watchFormats(world) {
  const sends = [world.app.queue, world.app.outboxQueue].map(({ client }) => recordCalls(client));
  return async () => {
    const messages = sends.flat().flatMap(({ input }) => input.Entries ?? input);
    const bodies = messages.flatMap(({ MessageBody }) => MessageBody ?? []);
    return [
      ...(await world.items()).flatMap(({ pk, sk, v }) => (v === 1 ? [] : `${pk} ${sk} has format ${v}`)),
      ...bodies.filter((body) => JSON.parse(body).v !== 1),
    ];
  };
}
