import { usableId } from '../broker/message';
import { fromPlain, type Properties } from '../broker/properties';
import type { Sql } from '../database/database';
import type { Status } from './api';
import type { Origin } from './arrival';

/** A dead letter as it is needed to send it again. */
export interface Original {
  id: string;
  key: string;
  queue: string | null;
  status: Status;
  replays: number;
  messageId: string;
  origin: Origin;
  properties: Properties;
  body: Buffer;
}

/** In the order of `ids`, less those that do not exist. */
export async function loadOriginals(sql: Sql, ids: string[]): Promise<Original[]> {
  const rows = await sql.query<Original>(
    `SELECT id, key, queue, status, replays, message_id AS "messageId", origin, properties, body
     FROM unnest($1::bigint[]) WITH ORDINALITY AS wanted(id, position)
     JOIN dlc.dead_letters USING (id) JOIN dlc.originals USING (id)
     ORDER BY position`,
    [ids],
  );
  return rows.map((row) => {
    const properties = fromPlain(row.properties) as Properties;
    // The column holds the id as text can show it. The properties hold it exactly.
    return { ...row, properties, messageId: usableId(properties.messageId) ?? row.messageId };
  });
}
