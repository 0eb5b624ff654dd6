import { databaseNow } from '../common/clock';
import type { DeadLetterReason } from '../policy/failure';
import type { Attempt } from './journey';
import type { Message } from './message';

/** A copy with one more failed attempt. With a `reason`, it is marked to become a dead letter. */
export function afterAttempt(
  message: Message,
  { error, sealedError }: Omit<Attempt, 'at'>,
  reason?: DeadLetterReason,
): Message {
  const { journey } = message;
  const at = new Date(databaseNow()).toISOString();
  const attempts = [...journey.attempts, { at, error, sealedError }];
  const changes = {
    attempts,
    verdict: reason && { reason, at },
    hold: undefined,
    wasReceived: undefined,
  };
  return { ...message, journey: Object.assign({}, journey, changes) };
}
