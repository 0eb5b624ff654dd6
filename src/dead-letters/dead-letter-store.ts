import { BadRequestException, Injectable } from '@nestjs/common';
import type { Attempt } from '../broker/journey';
import { Database } from '../database/database';
import type { DeadLetter, DeadLetterItem, ListQuery, Page, ReplayEntry } from './api';

const ITEM_COLUMNS = `
  id, queue, message_id AS "messageId", correlation_id AS "correlationId", status, cause, error,
  letter.attempts, replays, octet_length(body) AS size, note,
  ${iso('failed_at')} AS "failedAt", ${iso('last_failed_at')} AS "lastFailedAt"`;

function iso(column: string): string {
  return `to_char(${column} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`;
}

/** Reads dead letters. It never touches the broker, where browsing reorders and can destroy. */
@Injectable()
export class DeadLetterStore {
  constructor(private readonly database: Database) {}

  async list({ status, queue, cause, limit, cursor }: ListQuery): Promise<Page<DeadLetterItem>> {
    const [before = 'infinity', beforeId = '0'] = cursor === undefined ? [] : readCursor(cursor);
    const matches =
      'status = $1 AND ($2::text IS NULL OR queue = $2) AND ($3::text IS NULL OR cause = $3)';
    const rows = await this.database.query<DeadLetterItem>(
      `SELECT ${ITEM_COLUMNS} FROM dlc.dead_letters letter JOIN dlc.originals USING (id)
       WHERE ${matches} AND (failed_at, id) < ($4, $5) ORDER BY failed_at DESC, id DESC LIMIT $6`,
      [status, queue, cause, before, beforeId, limit + 1],
    );
    const [counted] = await this.database.query<{ total: number | null }>(
      `SELECT sum(count)::int AS total FROM dlc.cause_counts JOIN dlc.causes ON id = cause WHERE ${matches}`,
      [status, queue, cause],
    );
    const items = rows.slice(0, limit);
    const last = rows.length > limit ? items.at(-1) : undefined;
    return {
      items,
      total: counted?.total ?? 0,
      next: last ? `${Date.parse(last.failedAt)}.${last.id}` : null,
    };
  }

  async find(id: string): Promise<DeadLetter | undefined> {
    type Row = DeadLetterItem &
      Pick<DeadLetter, 'origin' | 'properties'> & {
        first: Attempt[];
        later: (ReplayEntry & { attempts: Attempt[] | null })[];
      };
    const [row] = await this.database.query<Row>(
      `SELECT ${ITEM_COLUMNS}, origin, properties, originals.attempts AS first,
         (SELECT coalesce(json_agg(replay ORDER BY number), '[]') FROM (
            SELECT number, ${iso('started_at')} AS at, destination, body IS NOT NULL AS edited,
                   message_id AS "messageId", outcome, attempts
            FROM dlc.replays WHERE dead_letter_id = $1) replay) AS later
       FROM dlc.dead_letters letter JOIN dlc.originals USING (id) WHERE id = $1`,
      [id],
    );
    if (!row) return undefined;
    const {
      first,
      later,
      properties: { headers = {}, ...properties },
      ...item
    } = row;
    return {
      ...item,
      headers: headers as DeadLetter['headers'],
      properties,
      history: [{ number: 0, attempts: first }, ...later].flatMap(({ number, attempts }) =>
        (attempts ?? []).map((attempt) => ({ ...attempt, replay: number })),
      ),
      replayHistory: later.map(({ attempts, ...replay }) => replay),
    };
  }

  /** How many are open on each queue. */
  async openCounts(): Promise<Map<string | null, number>> {
    const rows = await this.database.query<{ queue: string | null; count: number }>(
      `SELECT queue, sum(count)::int AS count FROM dlc.cause_counts JOIN dlc.causes ON id = cause
       WHERE status = 'open' GROUP BY queue`,
    );
    return new Map(rows.map(({ queue, count }) => [queue, count]));
  }
}

function readCursor(cursor: string): [Date, string] {
  const [, time, id] = /^(\d{1,14})\.(\d{1,18})$/.exec(cursor) ?? [];
  if (!time || !id) throw new BadRequestException('cursor: expected `next` from the page before');
  return [new Date(Number(time)), id];
}
