export interface RetrySettings {
  /** Counts the first try. */
  maxAttempts: number;
  initialInterval: number;
  multiplier: number;
  maxInterval: number;
}

/** The wait in milliseconds after the nth failed attempt. */
export function waitAfter(attempt: number, retry: RetrySettings): number {
  const wait = retry.initialInterval * retry.multiplier ** (attempt - 1);
  return Math.round(Math.min(wait, retry.maxInterval));
}

/** Every wait that a message which never succeeds goes through, in order. */
export function scheduleOf(retry: RetrySettings): number[] {
  return Array.from({ length: retry.maxAttempts - 1 }, (_, index) => waitAfter(index + 1, retry));
}
