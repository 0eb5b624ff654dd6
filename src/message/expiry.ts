import { databaseNow } from '../common/clock';
import type { MessageFailure } from '../policy/failure';
import type { Message } from './message';

/** Starts its time to live, unless that has begun. The shorter of its own and its queue's counts. */
export function setDeadline(
  { journey, properties }: Message,
  { ttl }: { ttl?: number | null },
): void {
  if (journey.expiresAt !== undefined || !(ttl ?? properties.expiration)) return;
  // A replay ignores the original's expiration. One of "0" means "deliver at once", which has happened.
  const own = (!journey.replay && Number(properties.expiration)) || Infinity;
  const life = Math.min(own, ttl ?? Infinity);
  if (life < Infinity) journey.expiresAt = databaseNow() + life;
}

export const EXPIRY: MessageFailure = {
  fault: 'message',
  reason: 'expired',
  error: 'expired: its time to live ran out',
};

/** The failure of a message whose deadline has passed. */
export function expiryOf({ journey: { expiresAt } }: Message): MessageFailure | undefined {
  return expiresAt !== undefined && expiresAt <= databaseNow() ? EXPIRY : undefined;
}
