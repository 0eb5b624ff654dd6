export const DEAD_LETTER_REASONS = [
  'invalid',
  'exhausted',
  'crashed',
  'expired',
  'rejected',
  'overflow',
  'operator',
  'unknown',
] as const;

export type DeadLetterReason = (typeof DEAD_LETTER_REASONS)[number];

/** `error` may quote the message. It goes into the dead letter and never into a log. */
export type Failure = MessageFailure | UnknownFailure | TargetFailure;

export interface MessageFailure {
  fault: 'message';
  error: string;
  reason: DeadLetterReason;
}

export interface UnknownFailure {
  fault: 'unknown';
  error: string;
  retryAfter?: number;
}

export interface TargetFailure {
  fault: 'target';
  error: string;
  /** What is wrong, in words that are safe for logs and `/health`. */
  summary: string;
  /** One message could cause this, as it can a 502. With evidence, that makes it a dead letter. */
  mayBeMessage: boolean;
  /** No message can get through, as with a refused connection. A 429 may be meant for only some. */
  affectsAll: boolean;
  retryAfter?: number;
}

const MAX_ERROR_LENGTH = 2000;

/** Bounded, and free of the two things that PostgreSQL's `text` cannot hold. */
export function storableText(text: string, maxLength: number = MAX_ERROR_LENGTH): string {
  const cut = text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text;
  if (!/[\0\ud800-\udfff]/.test(cut)) return cut;
  return Buffer.from(cut.replaceAll('\0', '␀')).toString();
}
