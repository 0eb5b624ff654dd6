import { groupOf } from '../message/group';
import type { Sql } from '../platform/database/database';
import { iso } from '../platform/database/parameters';
import { pageOf, type Page, type PageQuery } from '../platform/http/page';
import { countRows, IS_DELAYED } from './counts';
import { lockGroups } from './groups';
import { readWithoutBody } from './rows';
import { freeIds } from './sent-ids';
import { removeParked } from './settle';

interface DelayedRow {
  id: string;
  dueAt: string;
  size: number;
}

/** In the order in which they were sent. */
export async function listDelayed(
  sql: Sql,
  queue: string,
  { limit, cursor = '0' }: PageQuery,
): Promise<Page<DelayedRow & { messageId: string; groupId?: string }>> {
  const rows = await sql.query<DelayedRow & { envelope: string }>(
    `SELECT id, envelope, ${iso('not_before')} AS "dueAt", octet_length(body) AS size FROM dlc.parked
     WHERE queue = $1 AND ${IS_DELAYED} AND id > $2 ORDER BY id LIMIT $3`,
    [queue, cursor, limit + 1],
  );
  const items = rows.map(({ envelope, ...row }) => {
    const message = readWithoutBody(envelope);
    return { ...row, messageId: message.id, groupId: groupOf(message) || undefined };
  });
  return pageOf(items, limit, await countRows(sql, queue, IS_DELAYED), ({ id }) => id);
}

/** In a transaction. Gives its message id, or nothing if it is no longer delayed. */
export async function cancelDelayed(
  sql: Sql,
  queue: string,
  id: string,
): Promise<string | undefined> {
  await lockGroups(sql, queue);
  const [row] = await sql.query<{ envelope: string }>(
    `SELECT envelope FROM dlc.parked WHERE queue = $1 AND id = $2 AND ${IS_DELAYED} FOR UPDATE`,
    [queue, id],
  );
  if (!row) return undefined;
  const messageId = readWithoutBody(row.envelope).id;
  await removeParked(sql, queue, [{ id, lock: null }]);
  await freeIds(sql, queue, [messageId]);
  return messageId;
}
