/** The columns of a table, in order. One that no case gives is left out. */
export const HEADINGS = {
  count: 'Messages',
  rate: 'Messages/s',
  sendRate: 'Sent/s',
  receiveRate: 'Received and acked/s',
  inFlight: 'In flight',
  p50: 'p50 (ms)',
  p99: 'p99 (ms)',
  peakRss: 'Peak RSS (MB)',
  firstPage: 'First page (ms)',
  deepPage: 'Deep page (ms)',
  causes: 'Causes (ms)',
  idSearch: 'Search for an id (ms)',
  wordSearch: 'Search for a rare word (ms)',
  fruitlessSearch: 'Search with no hit (ms)',
  exportRate: 'Exported/s',
  exportRss: 'Export RSS (MB)',
  dryRun: 'Dry run (ms)',
  examined: 'Bodies examined',
  jobCreation: 'Creating the job (ms)',
  replayRate: 'Resolved/s',
  replayRss: 'Replay RSS (MB)',
  serviceCpu: 'Service (µs)',
  postgresCpu: 'PostgreSQL (µs)',
  brokerCpu: 'RabbitMQ (µs)',
  callerCpu: 'Caller (µs)',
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
