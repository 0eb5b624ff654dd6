import { BadMessageError, TargetDownError } from './errors';

export const STATUS_OUTCOMES = ['ack', 'retry', 'hold', 'dead-letter'] as const;
export type StatusOutcome = (typeof STATUS_OUTCOMES)[number];

/** The target speaks about itself here, never about one message. */
const BUSY = new Set([429, 503]);
/** A wrong address, a missing right or a gateway with nothing behind it. */
const OUT = new Set([401, 403, 404, 405, 407, 408, 502, 504, ...BUSY]);

export interface HttpAnswer {
  status: number;
  excerpt: string;
  retryAfter?: number;
}

function outcomeOfStatus(status: number): StatusOutcome {
  if (status >= 200 && status < 300) return 'ack';
  if (status < 400 || OUT.has(status)) return 'hold';
  return status < 500 ? 'dead-letter' : 'retry';
}

/** The error that an answer amounts to, or nothing if the message is delivered. */
export function errorOfAnswer(
  { status, excerpt, retryAfter }: HttpAnswer,
  override?: StatusOutcome,
): Error | undefined {
  const summary = `HTTP ${status}`;
  const detail = excerpt ? `${summary}: ${excerpt}` : summary;
  switch (override ?? outcomeOfStatus(status)) {
    case 'ack':
      return undefined;
    case 'retry':
      return new Error(detail);
    case 'dead-letter':
      return new BadMessageError(detail);
    case 'hold': {
      // Whoever writes `hold` for a status means it, however lopsided the evidence gets.
      const mayBeMessage = override === undefined && !BUSY.has(status);
      return new TargetDownError(summary, { detail, retryAfter, mayBeMessage });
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
