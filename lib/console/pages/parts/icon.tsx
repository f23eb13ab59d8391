import type { VNode } from "preact";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";

const PATHS = {
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M16 16l5 5",
  refresh: "M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 3.5v5h-5",
  good: `${RING}M8 12.5l3 3 5-6`,
  warn: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  bad: `${RING}M12 7.5v5.5M12 16.3v.1`,
  plain: `${RING}M12 11v5.5M12 7.7v.1`,
};

export function Icon({ name }: { name: keyof typeof PATHS }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
