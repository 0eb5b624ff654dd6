/** The columns of a table, in order. One that no case gives is left out. */
export const HEADINGS = {
  count: 'Messages',
  rate: 'Messages/s',
  p50: 'p50 (ms)',
  p99: 'p99 (ms)',
  peakRss: 'Peak RSS (MB)',
};

export type Metric = keyof typeof HEADINGS;
export type Figures = Partial<Record<Metric, number>>;

export const METRICS = Object.keys(HEADINGS) as Metric[];

export function formatNumber(value: number) {
  const maximumFractionDigits = value < 10 ? 2 : value < 100 ? 1 : 0;
  return value.toLocaleString('en-US', { maximumFractionDigits });
}

export function describeFigures(figures: Figures) {
  return METRICS.flatMap((metric) => {
    const value = figures[metric];
    return value === undefined ? [] : `${HEADINGS[metric]} ${formatNumber(value)}`;
  }).join(', ');
}
