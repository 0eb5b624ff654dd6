import { databaseNow } from '../../common/clock';
import { DAY, HOUR, MINUTE } from '../../common/duration';
import type { Sql } from '../database/database';
import { STATISTICS, type Statistic } from './observer';

export type Counts = Record<Statistic, number>;

export interface Series {
  /** The length of each point, in milliseconds. */
  step: number;
  totals: Counts;
  series: (Counts & { at: string })[];
}

const STEPS = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY];
const MAX_POINTS = 130;

const zeros = (): Counts => Object.fromEntries(STATISTICS.map((name) => [name, 0])) as Counts;

/** The last `range` milliseconds, oldest first, with no gaps. */
export async function readSeries(sql: Sql, queue: string, range: number): Promise<Series> {
  const step = STEPS.find((candidate) => range / candidate <= MAX_POINTS) ?? DAY;
  const length = Math.ceil(range / step);
  const start = (Math.floor(databaseNow() / step) - length + 1) * step;
  const rows = await sql.query<{ point: number; name: Statistic; count: number }>(
    `SELECT least(floor(extract(epoch FROM minute - $2) * 1000 / $3), $4)::int AS point, name, sum(count)::float AS count
     FROM dlc.queue_stats WHERE queue = $1 AND minute >= $2 GROUP BY 1, 2`,
    [queue, new Date(start), step, length - 1],
  );

  const totals = zeros();
  const series = Array.from({ length }, (_, index) => ({
    at: new Date(start + index * step).toISOString(),
    ...zeros(),
  }));
  for (const { point, name, count } of rows) {
    totals[name] += count;
    const counts = series[point];
    if (counts) counts[name] = count;
  }
  return { step, totals, series };
}
