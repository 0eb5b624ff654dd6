import { DAY, MINUTE, SECOND } from '../../common/duration';

const FIRST_WAIT = SECOND / 4;
/** While it may get through any moment. With this, a message has 19 tries in its first minute. */
const SHORT_WAIT = 4 * SECOND;
/** Once the target is known to take others and refuse this one. */
const LONG_WAIT = MINUTE;
/** A mistyped `Retry-After` must not put a message away for a year. */
export const MAX_RETRY_AFTER = DAY;

const MIN_STRIKES = 4;
const MIN_OTHERS_DELIVERED = 15;

/** What is known of one held message. It travels with the message's copies. */
export interface HoldRecord {
  since: number;
  tries: number;
  triedAt: number;
  /** What the target asked for at the last try, in milliseconds. */
  retryAfter: number;
  /** Tries that failed, in a way that a message can cause, while the target was plainly working. */
  strikes: number;
  /** Other messages that the target has taken since this one was first held. */
  othersDelivered: number;
  /** Those of them that had been held too. */
  othersRecovered: number;
}

/** The wait doubles with each try: 250 ms, 500 ms, 1 s and so on. */
export function nextTryOf(record: HoldRecord, isHopeful = !isSingledOut(record)): number {
  const backoff = Math.min(
    FIRST_WAIT * 2 ** (record.tries - 1),
    isHopeful ? SHORT_WAIT : LONG_WAIT,
  );
  return record.triedAt + Math.max(backoff, record.retryAfter);
}

/** Whether the message itself causes the failure, so that it should spend attempts like any other. */
export function isAtFault(record: HoldRecord): boolean {
  return record.strikes >= MIN_STRIKES && isSingledOut(record);
}

/**
 * The target takes others, and keeps refusing the same ones. One that fails at random is told apart
 * by its often taking a message that it has failed before.
 */
function isSingledOut({ othersDelivered, othersRecovered }: HoldRecord): boolean {
  return othersDelivered >= MIN_OTHERS_DELIVERED && othersRecovered <= othersDelivered / 20;
}
