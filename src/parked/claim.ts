import type { Sql } from '../platform/database/database';
import { firstRows, parkedOf, type Parked, type ParkedRow } from './rows';

const IS_UNEXPIRED = 'coalesce(expires_at > now(), true)';
/** In a group, only the first message has a `due_at`. */
const WAITS_IN_GROUP = `group_id IS NOT NULL AND state = 'waiting' AND ${IS_UNEXPIRED}`;
/** For these, `sweep_at` is the time when they are due, and it has an index. */
export const WAITS_ALONE = `group_id IS NULL AND state = 'waiting' AND ${IS_UNEXPIRED}`;

const DUE_HEADS = {
  where: `queue = $1 AND ${WAITS_IN_GROUP} AND due_at <= now()`,
  order: 'due_at, id',
};
const DUE_ALONE = {
  where: `queue = $1 AND ${WAITS_ALONE} AND sweep_at <= now()`,
  order: 'sweep_at, id',
};

type Claimer = (
  sql: Sql,
  queue: string,
  max: number,
  lock: string,
  milliseconds: number,
) => Promise<Parked[]>;

function claimerOf({ where, order }: { where: string; order: string }): Claimer {
  return async (sql, queue, max, lock, milliseconds) => {
    const rows = await sql.query<ParkedRow>(
      `WITH claimed AS (
         UPDATE dlc.parked SET state = 'locked', lock = $3, due_at = now() + $4 * interval '1 ms'
         WHERE queue = $1 AND id = ANY (ARRAY(${firstRows(where, order, '$2')}))
         RETURNING id, envelope, body
       ) SELECT * FROM claimed ORDER BY id`,
      [queue, max, lock, milliseconds],
    );
    return rows.map(parkedOf);
  };
}

/** Locks the first message of each group that has one due, longest waiting first. */
export const claimHeads = claimerOf(DUE_HEADS);

/** Locks a standard queue's retries and delayed messages that are due, longest waiting first. */
export const claimDue = claimerOf(DUE_ALONE);

/** The queues that have a message to claim within `horizon` ms, and how many ms away it is. */
export function soonestClaimable(
  sql: Sql,
  queues: string[],
  horizon: number,
): Promise<{ queue: string; wait: number }[]> {
  const soonest = (time: string, where: string): string => `(
    SELECT ${time} FROM dlc.parked
    WHERE queue = name AND ${where} AND ${time} <= now() + $2 * interval '1 ms' ORDER BY ${time} LIMIT 1)`;
  return sql.query(
    `WITH soonest AS MATERIALIZED (
       SELECT name, least(${soonest('due_at', WAITS_IN_GROUP)}, ${soonest('sweep_at', WAITS_ALONE)}) AS due
       FROM unnest($1::text[]) name
     ) SELECT name AS queue, extract(epoch FROM due - now())::float * 1000 AS wait
       FROM soonest WHERE due IS NOT NULL`,
    [queues, horizon],
  );
}

export async function countDue(sql: Sql, queue: string, isFifo: boolean): Promise<number> {
  const [row] = await sql.query<{ count: number }>(
    `SELECT count(*)::int FROM dlc.parked WHERE ${(isFifo ? DUE_HEADS : DUE_ALONE).where}`,
    [queue],
  );
  return row?.count ?? 0;
}
