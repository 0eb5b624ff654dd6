import { BadMessageError, RetryLaterError, RefusedError } from './errors';

export const STATUS_OUTCOMES = ['ack', 'retry', 'hold', 'dead-letter'] as const;
export type StatusOutcome = (typeof STATUS_OUTCOMES)[number];

/**
 * The target speaks about itself here, never about one message: it is busy (429, 503, 529), over
 * its quota (509) or behind a network login (511); or Cloudflare cannot connect to it (the others).
 */
const BUSY = new Set([429, 503, 509, 511, 521, 522, 523, 525, 526, 529, 530]);
/** A gateway passed the request on, and then lost the connection or stopped waiting. */
const CUT_OFF = new Set([499, 502, 504, 520, 524, 527, 598, 599]);
/** A wrong address, protocol or certificate, a missing right, or a full disk. */
const UNFIT = [401, 403, 404, 405, 407, 408, 421, 425, 426, 495, 496, 497, 505, 507, 561];
const OUT = new Set([...BUSY, ...CUT_OFF, ...UNFIT]);
/** What a server says to an `Idempotency-Key` whose earlier request it is still working on. */
const IN_PROGRESS = new Set([409, 423]);

export interface HttpAnswer {
  status: number;
  excerpt: string;
  retryAfter?: number;
  /** An earlier request for this message got no answer, and may still be running. */
  followsUnanswered?: boolean;
}

export function mayStillRunAfter(status: number): boolean {
  return CUT_OFF.has(status);
}

function outcomeOfStatus(status: number): StatusOutcome {
  if (status >= 200 && status < 300) return 'ack';
  if (status < 400 || OUT.has(status)) return 'hold';
  return status < 500 ? 'dead-letter' : 'retry';
}

/** The error that an answer amounts to, or nothing if the message is delivered. */
export function errorOfAnswer(
  { status, excerpt, retryAfter, followsUnanswered }: HttpAnswer,
  override?: StatusOutcome,
): Error | undefined {
  const summary = `HTTP ${status}`;
  const detail = excerpt ? `${summary}: ${excerpt}` : summary;
  // Even `ack` has to wait, because the request that is running can still fail.
  if (followsUnanswered && IN_PROGRESS.has(status) && (override ?? 'ack') === 'ack') {
    const why = `${summary}: an earlier request for the message may still be running`;
    return new RefusedError(why, { detail, retryAfter });
  }
  switch (override ?? outcomeOfStatus(status)) {
    case 'ack':
      return undefined;
    case 'retry':
      return new RetryLaterError(detail, retryAfter);
    case 'dead-letter':
      return new BadMessageError(detail);
    case 'hold': {
      // A status that the config maps to `hold` never makes a dead letter, however often one message draws it.
      const mayBeMessage = override === undefined && !BUSY.has(status);
      return new RefusedError(summary, { detail, retryAfter, mayBeMessage });
    }
  }
}

/** Reads `Retry-After`, which is seconds or a date, as milliseconds from `now`. */
export function parseRetryAfter(header: string, now: number): number | undefined {
  const wait = /^\s*\d+(\.\d+)?\s*$/.test(header)
    ? Number(header) * 1000
    : Date.parse(header) - now;
  return wait > 0 ? wait : undefined;
}
