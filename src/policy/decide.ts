import { waitAfter, type RetrySettings } from './backoff';
import type { DeadLetterReason, Failure, TargetFailure } from './failure';
import { MAX_RETRY_AFTER } from './hold/hold-record';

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
  if (attempt >= retry.maxAttempts) return { action: 'dead-letter', reason: 'exhausted' };
  const asked = Math.ceil(Math.min(failure.retryAfter || 0, MAX_RETRY_AFTER));
  return { action: 'retry', after: Math.max(waitAfter(attempt, retry), asked) };
}
