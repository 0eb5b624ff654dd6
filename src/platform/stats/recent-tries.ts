import type { Sql } from '../database/database';
import { iso } from '../database/parameters';

/** How a queue's messages fared in the last two minutes in which any was tried. */
export interface RecentTries {
  delivered: number;
  /** Retries and dead letters. A hold is not counted. */
  failed: number;
  /** Whether the later of the two minutes is this one or the one before. */
  isCurrent: boolean;
  /** The first minute since which failures have outnumbered deliveries, an hour ago at most. */
  failingSince: string | null;
}

/** Queues that have had no try for an hour are left out. */
export async function readRecentTries(
  sql: Sql,
  queues: string[],
): Promise<Map<string, RecentTries>> {
  const rows = await sql.query<RecentTries & { queue: string }>(
    `WITH minutes AS (
       SELECT queue, minute, coalesce(sum(count) FILTER (WHERE name = 'acked'), 0) AS delivered,
              coalesce(sum(count) FILTER (WHERE name <> 'acked'), 0) AS failed
       FROM dlc.queue_stats
       WHERE queue = ANY ($1) AND minute > now() - interval '1 hour' AND name IN ('acked', 'retried', 'deadLettered')
       GROUP BY queue, minute
     )
     SELECT queue, (sum(delivered) FILTER (WHERE age <= 2))::float AS delivered,
            (sum(failed) FILTER (WHERE age <= 2))::float AS failed,
            max(minute) > now() - interval '2 min' AS "isCurrent",
            ${iso('min(minute) FILTER (WHERE is_failing)')} AS "failingSince"
     FROM (SELECT *, row_number() OVER back AS age, bool_and(failed > delivered) OVER back AS is_failing
           FROM minutes WINDOW back AS (PARTITION BY queue ORDER BY minute DESC)) aged
     GROUP BY queue`,
    [queues],
  );
  return new Map(rows.map(({ queue, ...tries }) => [queue, tries]));
}
