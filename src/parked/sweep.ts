import type { Sql } from '../platform/database/database';
import { WAITS_ALONE } from './claim';
import { firstRows, parkedOf, type Parked, type ParkedRow } from './rows';

/** The sweeper's kinds of work. Each is found through an index, apart from the others. */
const WORK = {
  /** A receiver's lock or a target's lease has ended. */
  unlocked: { where: "state = 'locked'", time: 'sweep_at' },
  expired: { where: "state = 'waiting'", time: 'expires_at' },
  /** The instance that was sending it has stopped renewing its lease. */
  abandoned: { where: "state = 'sending'", time: 'sweep_at' },
  due: { where: WAITS_ALONE, time: 'sweep_at' },
  dead: { where: "state = 'dead'", time: 'sweep_at' },
};

export type Work = keyof typeof WORK;

/** One query for all queues: the work that falls due within `horizon` ms, and in how many. */
export function findWork(
  sql: Sql,
  queues: string[],
  horizon: number,
): Promise<{ queue: string; work: Work; wait: number }[]> {
  const soon = "now() + $2 * interval '1 ms'";
  const soonest = Object.entries(WORK).map(
    ([work, { where, time }]) =>
      `(SELECT '${work}' AS work, ${time} AS due FROM dlc.parked
        WHERE queue = name AND ${where} AND ${time} <= ${soon} ORDER BY ${time} LIMIT 1)`,
  );
  return sql.query(
    `SELECT name AS queue, work, extract(epoch FROM due - now())::float * 1000 AS wait
     FROM unnest($1::text[]) name,
          LATERAL (SELECT FROM dlc.parked WHERE queue = name AND sweep_at <= ${soon} ORDER BY sweep_at LIMIT 1) busy,
          LATERAL (${soonest.join(' UNION ALL ')}) soonest`,
    [queues, horizon],
  );
}

function firstOf(work: Work): string {
  const { where, time } = WORK[work];
  return firstRows(`queue = $1 AND ${where} AND ${time} <= now()`, `${time}, id`, '$2');
}

/** In a transaction, which keeps the rows from everyone else until it ends. */
export async function takeForReview(
  sql: Sql,
  queue: string,
  work: Work,
  max: number,
): Promise<(Parked & { lock: string | null })[]> {
  const rows = await sql.query<ParkedRow & { lock: string | null }>(
    `SELECT id, lock, envelope, body FROM dlc.parked
     WHERE queue = $1 AND id = ANY (ARRAY(${firstOf(work)})) ORDER BY id`,
    [queue, max],
  );
  return rows.map((row) => ({ ...parkedOf(row), lock: row.lock }));
}

/** One instance's hold on the rows that it is sending on. */
export interface Lease {
  queue: string;
  lock: string;
  milliseconds: number;
}

export async function startSending(
  sql: Sql,
  { queue, lock, milliseconds }: Lease,
  work: Work,
  max: number,
): Promise<Parked[]> {
  const rows = await sql.query<ParkedRow>(
    `WITH leased AS (
       UPDATE dlc.parked SET state = 'sending', lock = $3, due_at = now() + $4 * interval '1 ms'
       WHERE queue = $1 AND id = ANY (ARRAY(${firstOf(work)}))
       RETURNING id, envelope, body
     ) SELECT * FROM leased ORDER BY id`,
    [queue, max, lock, milliseconds],
  );
  return rows.map(parkedOf);
}

/** A row can be lost meanwhile: to a purge, or to the replay of its own dead letter. */
const IS_LEASED = "queue = $1 AND id = ANY ($2) AND lock = $3 AND state = 'sending'";

export async function keepSending(
  sql: Sql,
  { queue, lock, milliseconds }: Lease,
  ids: string[],
  problem: string | undefined,
): Promise<void> {
  await sql.query(
    `UPDATE dlc.parked SET due_at = now() + $4 * interval '1 ms', problem = coalesce($5, problem) WHERE ${IS_LEASED}`,
    [queue, ids, lock, milliseconds, problem],
  );
}

/** Puts rows that could not be sent behind all that are due now, with the reason. */
export async function failSending(
  sql: Sql,
  { queue, lock }: Lease,
  ids: string[],
  problem: string | undefined,
): Promise<void> {
  if (ids.length === 0) return;
  await sql.query(
    `UPDATE dlc.parked SET state = CASE WHEN dead_key IS NULL THEN 'waiting' ELSE 'dead' END,
                           lock = NULL, due_at = now(), problem = $4
     WHERE ${IS_LEASED}`,
    [queue, ids, lock, problem],
  );
}

/** Each row stays at the head of its group, without its body, for as long as its dead letter is open. */
export async function blockGroups(sql: Sql, { queue, lock }: Lease, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  await sql.query(
    `UPDATE dlc.parked SET state = 'blocking', lock = NULL, due_at = NULL, problem = NULL, body = '' WHERE ${IS_LEASED}`,
    [queue, ids, lock],
  );
}

/** Deletes the rows, and gives their groups. */
export async function finishSending(
  sql: Sql,
  { queue, lock }: Lease,
  ids: string[],
): Promise<(string | null)[]> {
  if (ids.length === 0) return [];
  const rows = await sql.query<{ group: string | null }>(
    `DELETE FROM dlc.parked WHERE ${IS_LEASED} RETURNING group_id AS group`,
    [queue, ids, lock],
  );
  return rows.map(({ group }) => group);
}
