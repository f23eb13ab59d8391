const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18";

const PATHS = {
  overview: "M3 12h4l3-7 4 14 3-7h4",
  events: "M13 3 5 14h6l-1 7 8-11h-6z",
  outbox: "M21 3 3 10l7 4 4 7zM21 3 10 14",
  books: "M5 20v-8M12 20V4M19 20V9",
  journal: "M6 3h12v18H6zM9.5 8h5M9.5 12h5M9.5 16h2",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M16 16l5 5",
  refresh: "M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 3.5v5h-5",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  good: `${RING}M8 12.5l3 3 5-6`,
  warn: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  bad: `${RING}M12 7.5v5.5M12 16.3v.1`,
  plain: `${RING}M12 11v5.5M12 7.7v.1`,
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
