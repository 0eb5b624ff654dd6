import { databaseNow } from '../common/clock';
import type { Message } from './message';

/** Starts its time to live, unless that has begun. The shorter of its own and its queue's counts. */
export function setDeadline(
  { journey, properties }: Message,
  { ttl }: { ttl?: number | null },
): void {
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
