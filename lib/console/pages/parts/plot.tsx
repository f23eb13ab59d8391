import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import type { Exact } from "../../../operations/bulk.js";
import { type TimeStyle, tickTexts, timeText } from "../../time-text.js";
import { useSession } from "../session.js";
import { Card } from "./basics.js";

export interface Series {
  readonly name: string;
  readonly colour: "accent" | "green" | "amber" | "red" | "grey";
  readonly values: readonly (number | null)[];
  /** Shown beside its name while no time is pointed at. */
  readonly overall: number | null;
}

interface PlotProps {
  readonly title: string;
  /** Bars are stacked. */
  readonly shape: "bars" | "lines" | "steps";
  readonly times: readonly number[];
  readonly timeStyle: TimeStyle;
  readonly series: readonly Series[];
  valueText(value: number): string;
}

const HEIGHT = 190;
const DARK = matchMedia("(prefers-color-scheme: dark)");
const WHOLE_STEPS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((each) => each * 10 ** power)).flat();

const filled = (colour: Series["colour"]): { background: string } => ({ background: `var(--${colour})` });

function stacked(series: readonly Series[]): Series[] {
  const sums: number[] = [];
  const raised = series.map((each) => {
    for (const [at, value] of each.values.entries()) sums[at] = (sums[at] ?? 0) + (value ?? 0);
    return { ...each, values: [...sums] };
  });
  // The tallest is drawn first, and each lower one over it.
  return raised.reverse();
}

function draw(host: HTMLElement, props: PlotProps, timeZone: string, onPoint: (at?: number) => void): uPlot {
  const { shape, times, timeStyle, valueText } = props;
  const style = getComputedStyle(host);
  // A canvas cannot read a variable, nor choose between light and dark.
  const colour = (name: string): string => {
    host.style.color = `var(--${name})`;
    return style.color;
  };
  const series = shape === "bars" ? stacked(props.series) : props.series;
  const axis = { stroke: colour("muted"), font: `12px ${style.fontFamily}`, ticks: { show: false } };
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const margin = shape === "steps" ? 0 : (last - first) / (times.length - 1) / 2;
  const looks = (stroke: string): uPlot.Series => {
    const points = { show: shape === "lines", size: 5, fill: stroke };
    if (shape === "lines") return { stroke, width: 2, spanGaps: true, points };
    if (shape === "bars") return { fill: stroke, width: 0, paths: uPlot.paths.bars?.({ size: [0.7, 44] }), points };
    const fill = stroke.replace(")", ", 0.13)");
    return { stroke, width: 2, fill, paths: uPlot.paths.stepped?.({ align: 1 }), points };
  };
  const everyNth = (): number => Math.ceil(times.length / Math.max(2, Math.floor(host.clientWidth / 90)));
  const options: uPlot.Options = {
    ...{ width: host.clientWidth, height: HEIGHT, ms: 1, padding: [10, 24, 0, 0], legend: { show: false } },
    tzDate: (ms) => uPlot.tzDate(new Date(ms), timeZone),
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: {
      x: { range: [first - margin, last + margin] },
      y: { range: (_, min, max) => [Math.min(0, (min ?? 0) * 1.1), Math.max(1, (max ?? 0) * 1.1)] },
    },
    axes: [
      {
        ...{ ...axis, size: 30, space: 80, grid: { show: false } },
        ...(shape !== "steps" && { splits: () => times.filter((_, at) => (times.length - 1 - at) % everyNth() === 0) }),
        values: (_, ticks) => tickTexts(ticks, timeStyle, timeZone),
      },
      {
        ...{ ...axis, incrs: WHOLE_STEPS, grid: { stroke: colour("line"), width: 1 } },
        size: (_, texts) => 16 + 7 * Math.max(2, ...(texts ?? []).map(({ length }) => length)),
        values: (_, ticks) => ticks.map(valueText),
      },
    ],
    series: [{}, ...series.map((each) => looks(colour(each.colour)))],
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
  };
  return new uPlot(options, [[...times], ...series.map(({ values }) => [...values])], host);
}

export function Plot(props: PlotProps): VNode {
  const { title, shape, times, timeStyle, series, valueText } = props;
  const { timeZone } = useSession();
  const host = useRef<HTMLDivElement>(null);
  const [pointed, setPointed] = useState<number>();
  useEffect(() => {
    const element = host.current as HTMLElement;
    let plot: uPlot | undefined;
    const redraw = (): void => {
      plot?.destroy();
      plot = draw(element, props, timeZone, setPointed);
    };
    // It reports the first size too.
    const sizes = new ResizeObserver(redraw);
    sizes.observe(element);
    DARK.addEventListener("change", redraw);
    return () => {
      sizes.disconnect();
      DARK.removeEventListener("change", redraw);
      plot?.destroy();
    };
  }, [JSON.stringify([times, series]), timeZone]);
  const time = pointed === undefined ? undefined : times[pointed];
  return (
    <Card title={title}>
      <div ref={host} class="canvas" role="img" aria-label={title} style={{ height: `${HEIGHT}px` }} />
      <ul class="legend">
        {series.map(({ name, colour, values, overall }) => {
          const value = pointed === undefined ? overall : values[pointed];
          return (
            <li key={name}>
              <i style={filled(colour)} /> {name} <strong>{typeof value === "number" ? valueText(value) : "–"}</strong>
            </li>
          );
        })}
        {time !== undefined && <li>{timeText(time, shape === "steps" ? "minute" : timeStyle, timeZone)}</li>}
      </ul>
    </Card>
  );
}

/** A change starts where the bar before it ended. */
export type Bar = readonly [name: string, amount: Exact, isChange?: boolean];

/** Named amounts on one scale. */
export function Bars({ bars, text }: { bars: readonly Bar[]; text(amount: Exact): string }): VNode {
  let level = 0;
  const spans = bars.map(([name, amount, isChange]) => {
    const [from, isGain] = [isChange ? level : 0, Number(amount) > 0];
    level = from + Number(amount);
    const colour = isChange ? filled(isGain ? "green" : "grey") : filled(level < 0 ? "red" : "accent");
    const label = (isChange && isGain ? "+" : "") + text(amount);
    return { name, label, colour, low: Math.min(from, level), high: Math.max(from, level) };
  });
  const lowest = Math.min(0, ...spans.map(({ low }) => low));
  const highest = Math.max(0, ...spans.map(({ high }) => high));
  const percent = (length: number): string => `${(100 * length) / (highest - lowest || 1)}%`;
  return (
    <ul class="bars">
      {spans.map(({ name, label, colour, low, high }) => (
        <li key={name}>
          <span>{name}</span>
          <i style={{ ...colour, marginLeft: percent(low - lowest), width: percent(high - low) }} />
          <strong>{label}</strong>
        </li>
      ))}
    </ul>
  );
}
