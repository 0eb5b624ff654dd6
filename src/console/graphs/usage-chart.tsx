import { useEffect, useRef, type ReactNode } from 'react';
import UPlot from 'uplot';
import 'uplot/dist/uPlot.min.css';
import type { Stats } from '../rest/types';
import { useIsDark } from '../shell/theme';
import { number } from '../wording/amounts';

const HEIGHT = 220;
const LINES = [
  ['sent', 'Sent', '--quiet', [2, 3]],
  ['received', 'Received', '--accent', []],
  ['acked', 'Delivered', '--good', []],
  ['retried', 'Retried', '--warn', [6, 3]],
  ['deadLettered', 'Dead-lettered', '--bad', []],
] as const;

const SHORT = new Intl.NumberFormat('en', { notation: 'compact' });
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: 'short', hourCycle: 'h23' });
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });

function lastStep(plot: UPlot): UPlot.Series.Gaps {
  const [from = 0, to = 0] = Array.from(plot.data[0])
    .slice(-2)
    .map((at) => plot.valToPos(at, 'x', true));
  return [[from, to + 2]];
}

function optionsFor(element: HTMLElement): UPlot.Options {
  // A canvas cannot read CSS variables.
  const colour = (name: string): string => getComputedStyle(element).getPropertyValue(name);
  const axis = { stroke: colour('--quiet'), ticks: { show: false }, font: '12px system-ui' };
  return {
    width: element.clientWidth,
    height: HEIGHT,
    ms: 1,
    cursor: { y: false, drag: { x: false } },
    scales: {
      y: { range: (_plot, _min, max: number | null) => [0, Math.max(4, (max ?? 0) * 1.1)] },
    },
    axes: [
      {
        ...axis,
        size: 30,
        space: 70,
        grid: { show: false },
        values: (_plot, times, _axis, _space, step) =>
          times.map((at) => (step < 86_400_000 ? TIME : DAY).format(at)),
      },
      {
        ...axis,
        size: 44,
        grid: { stroke: colour('--line'), width: 1 },
        values: (_plot, counts) => counts.map((count) => (count % 1 ? '' : SHORT.format(count))),
      },
    ],
    series: [
      {
        label: 'Time',
        value: (_plot, at: number | null) => (at ? `${DAY.format(at)}, ${TIME.format(at)}` : '–'),
      },
      ...LINES.map(([name, label, variable, dash]): UPlot.Series => ({
        label,
        stroke: colour(variable),
        fill: name === 'acked' ? `${colour(variable)}18` : undefined,
        dash: [...dash],
        width: 1.5,
        // The last step is still filling. Joined to the line, it would look like a collapse.
        gaps: lastStep,
        points: {
          show: false,
          size: 5,
          fill: colour(variable),
          filter: ({ data: [times] }) => [times.length - 1],
        },
        value: (_plot, count: number | null) => number(count ?? 0),
      })),
    ],
  };
}

export function UsageChart({ series }: Pick<Stats, 'series'>): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const plot = useRef<UPlot>(null);
  const isDark = useIsDark();

  useEffect(() => {
    const element = parent.current;
    if (!element) return;
    const made = (plot.current = new UPlot(optionsFor(element), undefined, element));
    const resizing = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: HEIGHT }),
    );
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [isDark]);

  useEffect(() => {
    // What never happened gets no line: a red one along the axis would look like trouble.
    const counts = LINES.map(([name]) => {
      const hasHappened = series.some((point) => point[name] > 0);
      return series.map((point) => (hasHappened ? point[name] : null));
    });
    plot.current?.setData([series.map(({ at }) => Date.parse(at)), ...counts]);
  }, [series, isDark]);

  return (
    <div
      ref={parent}
      className="chart"
      role="img"
      aria-label="Messages over time. The totals are above."
    />
  );
}
