import { digest } from "../aws/keys.js";
import { compareText } from "../billing/merge.js";

/** Every order of up to four events. */
const MAX_ORDERS = 24;

function permutations(positions: readonly number[]): number[][] {
  if (positions.length <= 1) return [[...positions]];
  return positions.flatMap((first) =>
    permutations(positions.filter((each) => each !== first)).map((rest) => [first, ...rest]),
  );
}

/** Orders in which `count` events can arrive: all of them or, for more than four, a sample that is the same each run. */
export function ordersOf(count: number): number[][] {
  const positions = Array.from({ length: count }, (_, position) => position);
  if (count <= 4) return permutations(positions);
  const shuffles = Array.from({ length: MAX_ORDERS - 2 }, (_, seed) =>
    positions.toSorted((a, b) => compareText(digest(`${seed}:${a}`), digest(`${seed}:${b}`))),
  );
  return [positions, positions.toReversed(), ...shuffles];
}
