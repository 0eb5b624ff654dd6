export interface Spread {
  median: number;
  least: number;
  most: number;
}

export function spreadOf(values: number[]): Spread {
  const at = ranked(values);
  const middle = (values.length - 1) / 2;
  const median = (at(Math.floor(middle)) + at(Math.ceil(middle))) / 2;
  return { median, least: at(0), most: at(values.length - 1) };
}

/** By nearest rank. */
export function percentiles(values: number[]) {
  const at = ranked(values);
  const percentile = (share: number) => at(Math.ceil(share * values.length) - 1);
  return { p50: percentile(0.5), p99: percentile(0.99) };
}

function ranked(values: number[]) {
  const sorted = Float64Array.from(values).sort();
  return (rank: number) => sorted[rank] ?? NaN;
}
