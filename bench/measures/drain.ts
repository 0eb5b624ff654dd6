import { SALES } from '../../test/support/stage';
import type { Arena } from '../harness/arena';
import { peakRss, type Contender } from '../harness/contenders';
import { publishBacklog, validSale } from '../harness/messages';
import { untilStored } from '../harness/progress';
import { stopAndVerifyAcked, verifyDeadLetters, verifySales } from '../harness/verify';
import type { Figures } from '../report/metrics';

export const BACKLOG = 100_000;

interface Drain {
  count: number;
  bodyOf?: (index: number) => string;
  /** How many of the bodies must end as dead letters. */
  invalid?: number;
  queue?: string;
  table?: string;
  /** Rows that the table has already, with ids from 1. */
  existing?: number;
}

/** Fills a queue, starts the contender, and times it by PostgreSQL's commit timestamps. */
export async function measureDrain(
  arena: Arena,
  contender: Contender,
  { count, bodyOf = validSale, invalid = 0, queue = SALES, table = 'sales', existing = 0 }: Drain,
): Promise<Figures> {
  const channel = await arena.declare(queue);
  await publishBacklog(channel, queue, count, bodyOf);
  await arena.rows('CHECKPOINT');

  const service = contender(arena);
  const rows = existing + count - invalid;
  await untilStored(arena, service, table, rows);
  await untilStored(arena, service, 'dlc.dead_letters', invalid);
  const memory = peakRss(service);

  await stopAndVerifyAcked(service, channel, queue);
  await verifySales(arena, table, rows);
  await verifyDeadLetters(arena, invalid);
  return { count, rate: await commitRate(arena, table, existing), peakRss: memory };
}

/** The clock starts at the first commit, so the rows of that commit do not count. */
export async function commitRate(arena: Arena, table = 'sales', existing = 0) {
  const { rate } = await arena.row<{ rate: number | null }>(`
    WITH commits AS (
      SELECT pg_xact_commit_timestamp(xmin) AS at FROM ${table} WHERE id > ${existing}
      UNION ALL SELECT pg_xact_commit_timestamp(xmin) FROM dlc.dead_letters
    )
    SELECT count(*) FILTER (WHERE at > (SELECT min(at) FROM commits))
           / nullif(extract(epoch FROM max(at) - min(at)), 0)::float8 AS rate
    FROM commits`);
  return rate ?? undefined;
}
