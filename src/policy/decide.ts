import { waitAfter, type RetrySettings } from './backoff';
import type { DeadLetterReason, Failure, TargetFailure } from './failure';

export type Decision =
  | { action: 'retry'; after: number }
  | { action: 'dead-letter'; reason: DeadLetterReason }
  | { action: 'hold'; failure: TargetFailure };

export interface Standing {
  /** Attempts spent before the one that just failed. */
  attempts: number;
  /** Whether there is strong evidence that this message, not the target, draws such failures. */
  convicted: boolean;
}

export function decide(failure: Failure, standing: Standing, retry: RetrySettings): Decision {
  if (failure.fault === 'message') return { action: 'dead-letter', reason: failure.reason };

  if (failure.fault === 'target' && !(failure.mayBeMessage && standing.convicted)) {
    return { action: 'hold', failure };
  }

  const attempt = standing.attempts + 1;
  return attempt < retry.maxAttempts
    ? { action: 'retry', after: waitAfter(attempt, retry) }
    : { action: 'dead-letter', reason: 'exhausted' };
}
