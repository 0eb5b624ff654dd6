import { contentOfMessage } from '../broker/message';
import { toPlain } from '../broker/properties';
import { columnsOf, joinBodies } from '../database/columns';
import type { Sql } from '../database/database';
import { storableText } from '../policy/failure';
import type { Arrival } from './arrival';
import { searchTextOf, wordsOf } from './search-text';

/** Stores new dead letters, and opens again those that have failed again. Safe to repeat. */
export async function storeArrivals(sql: Sql, arrivals: Arrival[]): Promise<void> {
  // Of several arrivals of one dead letter, the latest replay says the most.
  const byKey = new Map<string, Arrival>();
  for (const arrival of arrivals) {
    if ((arrival.replay ?? 0) >= (byKey.get(arrival.key)?.replay ?? 0))
      byKey.set(arrival.key, arrival);
  }
  await insertCauses(sql, arrivals);
  for (const { key } of await insertNew(sql, [...byKey.values()])) byKey.delete(key);
  if (byKey.size > 0) await reopen(sql, [...byKey.values()]);
}

async function insertCauses(sql: Sql, arrivals: Arrival[]): Promise<void> {
  const distinct = [...new Map(arrivals.map((arrival) => [arrival.cause.id, arrival])).values()];
  await sql.query(
    `INSERT INTO dlc.causes SELECT * FROM unnest($1::text[], $2::text[], $3::text[]) ORDER BY 1
     ON CONFLICT DO NOTHING`,
    columnsOf(
      distinct,
      ({ cause }) => cause.id,
      ({ queue }) => queue,
      ({ cause }) => cause.summary,
    ),
  );
}

function insertNew(sql: Sql, arrivals: Arrival[]): Promise<{ key: string }[]> {
  const texts = arrivals.map(({ message }) => searchTextOf(contentOfMessage(message)));
  return sql.query(
    `WITH incoming AS (
       SELECT * FROM unnest(
         $2::int[], $3::int[], $4::uuid[], $5::text[], $6::text[], $7::text[], $8::timestamptz[],
         $9::jsonb[], $10::text[], $11::text[], $12::json[], $13::json[], $14::text[], $15::text[]
       ) AS input(start, size, key, queue, cause, error, failed_at,
                  attempts, message_id, correlation_id, origin, properties, search_text, search_words)
     ), stored AS (
       INSERT INTO dlc.dead_letters (key, queue, cause, error, attempts, failed_at, last_failed_at)
       SELECT key, queue, cause, error, jsonb_array_length(attempts), failed_at, failed_at FROM incoming
       ON CONFLICT (key) DO NOTHING RETURNING id, key, cause, failed_at
     ), kept AS (
       INSERT INTO dlc.originals
         (id, message_id, correlation_id, origin, properties, attempts, body, search_text, search_words)
       SELECT id, message_id, correlation_id, origin, properties, attempts,
              substring($1::bytea FROM start FOR size), search_text, search_words::int[]
       FROM stored JOIN incoming USING (key)
     ), trend AS (
       INSERT INTO dlc.cause_trends AS trends
       SELECT cause, date_trunc('minute', failed_at), count(*) FROM stored GROUP BY 1, 2 ORDER BY 1, 2
       ON CONFLICT (cause, minute) DO UPDATE SET count = trends.count + excluded.count
     )
     SELECT key FROM stored`,
    [
      ...joinBodies(arrivals.map(({ message }) => message.body)),
      ...columnsOf(
        arrivals,
        ({ key }) => key,
        ({ queue }) => queue,
        ({ cause }) => cause.id,
        ({ error }) => error,
        ({ failedAt }) => failedAt,
        ({ attempts }) => JSON.stringify(attempts),
        ({ message }) => storableText(message.id),
        ({ message: { properties } }) =>
          properties.correlationId && storableText(properties.correlationId, 255),
        ({ origin }) => JSON.stringify(origin),
        ({ message }) => JSON.stringify(toPlain(message.properties)),
      ),
      texts,
      texts.map((text) => `{${wordsOf(text).join()}}`),
    ],
  );
}

/**
 * Two things reopen a dead letter: the failure of its latest replay, and its producer sending it
 * again after it was closed. Anything else that arrives under its key is a duplicate.
 */
async function reopen(sql: Sql, arrivals: Arrival[]): Promise<void> {
  await sql.query(
    `WITH incoming AS (
       SELECT letter.id, letter.status, letter.replays, letter.last_failed_at, input.*
       FROM unnest($1::uuid[], $2::int[], $3::text[], $4::text[], $5::text[], $6::timestamptz[], $7::jsonb[])
         AS input(key, replay, queue, cause, error, failed_at, attempts)
       JOIN dlc.dead_letters letter USING (key)
     ), failed_replays AS (
       UPDATE dlc.replays SET outcome = 'failed', resend_at = NULL, attempts = incoming.attempts
       FROM incoming
       WHERE dead_letter_id = incoming.id AND number = incoming.replay AND outcome IS NULL
       RETURNING incoming.id, job_id, incoming.failed_at, incoming.replay = incoming.replays AS is_latest,
                 incoming.status IN ('replayed', 'open') AS reopens
     ), stay_closed AS (
       -- A FIFO group that waits for this failure can then tell that it has been seen.
       UPDATE dlc.dead_letters letter SET last_failed_at = failed_replays.failed_at
       FROM failed_replays WHERE letter.id = failed_replays.id AND is_latest AND NOT reopens
     ), sent_again AS (
       UPDATE dlc.originals SET attempts = originals.attempts || incoming.attempts
       FROM incoming
       WHERE originals.id = incoming.id AND incoming.replay IS NULL
         AND incoming.status <> 'open' AND incoming.failed_at > incoming.last_failed_at
       RETURNING incoming.id
     ), reopened AS (
       SELECT id, job_id FROM failed_replays WHERE is_latest AND reopens UNION ALL SELECT id, NULL FROM sent_again
     )
     UPDATE dlc.dead_letters letter
     SET status = 'open', changed_at = now(), note = NULL, job_id = reopened.job_id, queue = incoming.queue,
         cause = incoming.cause, error = incoming.error, last_failed_at = incoming.failed_at,
         attempts = letter.attempts + jsonb_array_length(incoming.attempts)
     FROM incoming JOIN reopened USING (id) WHERE letter.id = incoming.id`,
    columnsOf(
      arrivals,
      ({ key }) => key,
      ({ replay }) => replay,
      ({ queue }) => queue,
      ({ cause }) => cause.id,
      ({ error }) => error,
      ({ failedAt }) => failedAt,
      ({ attempts }) => JSON.stringify(attempts),
    ),
  );
}
