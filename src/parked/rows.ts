import { hash } from 'node:crypto';
import { messageKey } from '../message/content/message-key';
import { groupOf } from '../message/group';
import type { Journey } from '../message/journey';
import type { Message } from '../message/message';
import { fromPlain, toPlain } from '../message/properties';

/** The bodies that one statement returns, unless one alone is larger. */
export const MAX_BYTES_TAKEN = 16 * 1024 * 1024;
const MAX_GROUP_LENGTH = 800;
export const SEALED_PARKED_COLUMNS = [
  ['dlc.parked', 'body'],
  ['dlc.parked', 'envelope'],
] as const;

/** A message that waits in PostgreSQL: delayed, locked by a receiver, or in a FIFO group. */
export interface Parked {
  id: string;
  message: Message;
}

export interface ParkedRow {
  id: string;
  envelope: string;
  body: Buffer;
}

/** What the column `envelope` holds, as JSON. */
interface MessageWithoutBody {
  id: string;
  properties: unknown;
  journey: Journey;
}

export function jsonWithoutBody({ id, properties, journey }: Message): string {
  return JSON.stringify({
    id,
    properties: toPlain(properties),
    journey,
  } satisfies MessageWithoutBody);
}

export function readWithoutBody(envelope: string): Omit<Message, 'body'> {
  const { id, properties, journey } = JSON.parse(envelope) as MessageWithoutBody;
  return {
    id,
    idIsStored: true,
    isNew: false,
    properties: fromPlain(properties),
    journey,
  };
}

export function parkedOf({ id, envelope, body }: ParkedRow): Parked {
  return { id, message: { ...readWithoutBody(envelope), body } };
}

/** Any header can name a group, and not everything fits an index. */
export function groupKeyOf(message: Message): string {
  const key = messageKey(groupOf(message));
  return key.length > MAX_GROUP_LENGTH ? hash('sha256', key) : key;
}

/** Selects the ids of the first rows that nobody else is working on, as far as the byte limit allows. */
export function firstRows(where: string, order: string, limit: string): string {
  return `
    SELECT id FROM (
      SELECT id, sum(size) OVER (ORDER BY ${order}) - size AS before
      FROM (SELECT id, due_at, sweep_at, expires_at, octet_length(body) AS size FROM dlc.parked WHERE ${where}
            ORDER BY ${order} LIMIT ${limit} FOR UPDATE SKIP LOCKED) candidates
    ) sized WHERE before < ${MAX_BYTES_TAKEN}`;
}

export function timeOrNull(epoch: number | undefined): string | null {
  return epoch === undefined ? null : new Date(epoch).toISOString();
}
