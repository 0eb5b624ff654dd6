import { hash } from 'node:crypto';
import { databaseNow } from '../concurrency/clock';
import type { QueueSettings } from '../config/queue-settings';
import type { DeadLetterReason } from '../policy/failure';
import type { Attempt } from './journey';
import type { Message } from './message';

/** Starts its time to live, unless that has begun. The shorter of its own and its queue's counts. */
export function setDeadline({ journey, properties }: Message, { ttl }: QueueSettings): void {
  if (journey.expiresAt !== undefined || !(ttl ?? properties.expiration)) return;
  // A replay starts afresh, and the broker passes "0" only to a consumer that is waiting.
  const own = (!journey.replay && Number(properties.expiration)) || Infinity;
  const life = Math.min(own, ttl ?? Infinity);
  if (life < Infinity) journey.expiresAt = databaseNow() + life;
}

export function isExpired({ journey }: Message): boolean {
  return journey.expiresAt !== undefined && journey.expiresAt <= databaseNow();
}

export const EXPIRED = 'expired: its time to live ran out';

/** A copy with one more failed attempt and, given a reason, with the verdict that it is dead. */
export function afterAttempt(
  message: Message,
  { error, sealedError }: Omit<Attempt, 'at'>,
  reason?: DeadLetterReason,
): Message {
  const { journey } = message;
  const at = new Date(databaseNow()).toISOString();
  const attempts = [...journey.attempts, { at, error, sealedError }];
  const changes = { attempts, verdict: reason && { reason, at }, passedOver: undefined };
  return { ...message, journey: Object.assign({}, journey, changes) };
}

export type Fate = 'dead-letter' | 'move' | 'drop';

/** What becomes of a message that its queue has given up on. A replay always reopens its record. */
export function fateOf(
  { properties, journey }: Message,
  reason: DeadLetterReason,
  { deadLetterQueue }: QueueSettings,
): Fate {
  if (journey.replay || journey.verdict?.isAwaited) return 'dead-letter';
  const eligible = properties.headers?.['x-dead-letter-eligible'];
  const text = typeof eligible === 'string' || Buffer.isBuffer(eligible) ? eligible.toString() : '';
  if (eligible === false || /^\s*false\s*$/i.test(text)) return 'drop';
  return deadLetterQueue && (reason === 'expired' || reason === 'exhausted')
    ? 'move'
    : 'dead-letter';
}

/**
 * The same for the same message, so that collecting it twice stores it once. A message that had no
 * id was given a random one, so two such with equal bodies stay two.
 */
export function deadLetterKeyOf(queue: string, { id, body }: Message): string {
  const hex = hash('sha256', JSON.stringify([queue, id, hash('sha256', body)]));
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20, 32)}`;
}

export const MOVED_FROM_HEADER = 'x-moved-from';
export const GROUP_HEADER = 'x-group-id';

/** Messages with no group share the empty one. */
export function groupOf({ properties }: Pick<Message, 'properties'>): string {
  const group = properties.headers?.[GROUP_HEADER];
  if (typeof group === 'string' || Buffer.isBuffer(group) || typeof group === 'number')
    return group.toString();
  return '';
}
