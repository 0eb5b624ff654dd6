import type { Sql } from '../platform/database/database';
import { Parameters } from '../platform/database/parameters';
import { STATUSES, type Filter, type Status } from './api';
import { phrasePattern, wholeWordsPattern } from './search-pattern';
import { fold, MORE_WORDS, wordsOf } from './search-text';

/** Up to this many hits are looked up by id. More are so common that walking the list finds them. */
const FEW_HITS = 5000;

/** Gives a condition on `dlc.dead_letters letter`, adding its values to a statement's parameters. */
export type Selection = ((parameters: Parameters, status?: Status) => string) & {
  isPartial?: boolean;
};

/** The one reading of a filter, for lists, exports and jobs alike. */
export async function select(sql: Sql, filter: Filter): Promise<Selection> {
  const byContent = await selectByContent(sql, filter);
  const { since, until, upTo, unchangedSince, job, ids } = filter;
  const selection: Selection = (parameters, status = filter.status) =>
    [
      byCause({ ...filter, status }, parameters),
      since && `failed_at >= ${parameters.add(since)}`,
      until && `failed_at <= ${parameters.add(until)}`,
      upTo && `letter.id <= ${parameters.add(upTo)}`,
      unchangedSince && `changed_at <= ${parameters.add(unchangedSince)}`,
      job && `job_id = ${parameters.add(job)}`,
      ids && `letter.id = ANY (${parameters.add(ids)})`,
      byContent?.(parameters),
    ]
      .filter(Boolean)
      .join(' AND ');
  return Object.assign(selection, { isPartial: filter.partial ?? byContent?.isPartial });
}

/** A place in the order of first failure. */
export interface Position {
  failedAt: Date | string;
  id: string;
}

export const START: Position = { failedAt: '-infinity', id: '0' };

/** The rest of a SELECT, from FROM on, for the next step through a selection. */
export function oldestFirst(
  selection: Selection,
  after: Position,
  limit: number,
  parameters: Parameters,
): string {
  // With its limit hidden, the planner walks the index and does not sort all that is left.
  return `
    FROM dlc.dead_letters letter
    WHERE ${selection(parameters)} AND (failed_at, id) > (${parameters.add(after.failedAt)}, ${parameters.add(after.id)})
    ORDER BY failed_at, id LIMIT (SELECT ${limit})`;
}

/** The part of a filter that `dlc.cause_counts` can answer too. */
export function byCause(
  { status, queue, cause }: Pick<Filter, 'status' | 'queue' | 'cause'>,
  parameters: Parameters,
): string {
  const conditions = [`status = ${parameters.add(status)}`];
  if (queue) conditions.push(`queue = ${parameters.add(queue)}`);
  if (cause)
    conditions.push(
      cause.includes('-')
        ? `cause = ${parameters.add(cause)}`
        : `cause ^@ ${parameters.add(`${cause}-`)}`,
    );
  return conditions.join(' AND ');
}

export async function countOf(sql: Sql, filter: Filter, selection: Selection): Promise<number> {
  const { status, queue, cause, partial, ...others } = filter;
  const parameters = new Parameters();
  const [row] = await sql.query<{ total: number | null }>(
    Object.values<unknown>(others).some((value) => value !== undefined)
      ? `SELECT count(*)::int AS total FROM dlc.dead_letters letter WHERE ${selection(parameters)}`
      : `SELECT sum(count)::int AS total FROM dlc.cause_counts JOIN dlc.causes ON id = cause WHERE ${byCause(filter, parameters)}`,
    parameters.values,
  );
  return row?.total ?? 0;
}

/** The statuses, besides the filter's own, under which the rest of the filter has matches. */
export async function otherStatuses(
  sql: Sql,
  filter: Filter,
  selection: Selection,
): Promise<Status[]> {
  const others = STATUSES.filter((status) => status !== filter.status);
  const parameters = new Parameters();
  const tests = others.map(
    (status) =>
      `EXISTS (SELECT FROM dlc.dead_letters letter WHERE ${selection(parameters, status)}) AS ${status}`,
  );
  const [has] = await sql.query<Record<Status, boolean>>(
    `SELECT ${tests.join(', ')}`,
    parameters.values,
  );
  return others.filter((status) => has?.[status]);
}

/**
 * `q` is first taken as whole words or an id, which are indexed: `order-12` then does not find
 * `order-123`. Only if no dead letter at all has those words is it looked for anywhere, by a scan.
 */
async function selectByContent(
  sql: Sql,
  { q, partial, messageId, correlationId }: Filter,
): Promise<Selection | undefined> {
  const conditions: Selection[] = [];
  if (messageId) conditions.push((parameters) => `message_id = ${parameters.add(messageId)}`);
  if (correlationId)
    conditions.push((parameters) => `correlation_id = ${parameters.add(correlationId)}`);
  if (q) conditions.push(partial ? anywhere(q) : asWords(q));
  if (conditions.length === 0) return undefined;

  const all: Selection = (parameters) =>
    conditions.map((condition) => condition(parameters)).join(' AND ');
  const rowByRow: Selection = (parameters) =>
    `EXISTS (SELECT FROM dlc.originals WHERE id = letter.id AND ${all(parameters)})`;
  const parameters = new Parameters();
  // Materialized, or the planner would scan the table in the hope of meeting the limit early.
  const hits = await sql.query<{ id: string }>(
    `WITH hits AS MATERIALIZED (SELECT id FROM dlc.originals WHERE ${all(parameters)})
     SELECT id FROM hits LIMIT ${FEW_HITS + 1}`,
    parameters.values,
  );
  if (q && partial === undefined && hits.length === 0) {
    conditions.splice(-1, 1, anywhere(q));
    return Object.assign(rowByRow, { isPartial: true });
  }
  if (hits.length <= FEW_HITS)
    return (parameters) => `letter.id = ANY (${parameters.add(hits.map(({ id }) => id))})`;
  return rowByRow;
}

function asWords(q: string): Selection {
  const folded = fold(q);
  const words = wordsOf(folded);
  const isOneWord = /^[a-z\d]+$/.test(folded);
  return (parameters) => {
    const isId = `message_id = ${parameters.add(q)} OR correlation_id = ${parameters.add(q)}`;
    if (words.length === 0) return `(${isId})`;
    const hasWords = `search_words @> ${parameters.add(words)}`;
    // The index only says that each word is somewhere: `PO-123` with a quantity of 12 has those of `PO-12`.
    const hasPhrase = `search_text ~ ${parameters.add(wholeWordsPattern(folded))}`;
    // For one word the index is right unless two hashes collide, and a cheaper test rules that out.
    const isConfirmed = isOneWord
      ? `strpos(search_text, ${parameters.add(folded)}) > 0`
      : hasPhrase;
    return `(${isId} OR ${hasWords} AND ${isConfirmed} OR search_words @> '{${MORE_WORDS}}' AND ${hasPhrase})`;
  };
}

function anywhere(q: string): Selection {
  const folded = fold(q);
  return (parameters) => {
    const exact = parameters.add(q);
    // This reads every body, so plain text gets the faster test.
    const inBody = /[\s"]/.test(folded)
      ? `search_text ~ ${parameters.add(phrasePattern(folded))}`
      : `strpos(search_text, ${parameters.add(folded)}) > 0`;
    return `(${inBody} OR strpos(message_id, ${exact}) > 0 OR strpos(correlation_id, ${exact}) > 0)`;
  };
}
