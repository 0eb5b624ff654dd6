import { isDeepStrictEqual } from 'node:util';
import { MINUTE } from '../../common/duration';
import type { Attempt } from '../../message/journey';
import { carriedHeaders, toPlain, type Headers } from '../../message/properties';
import type { Arrival } from './arrival';

/** A producer may send one bad message for ever. Its earliest attempts are then only counted. */
const MAX_HISTORY = 200;
/** If a failure has no time on it, and comes again within this time, we take it for a redelivery. */
const REDELIVERY_TIME = MINUTE;

/** What a dead letter says of the times that its producer sent it. */
export interface Sendings {
  isOpen: boolean;
  /** When the latest sending failed, and its headers as they are stored. */
  failedAt: string;
  headers: Headers | undefined;
  history: Attempt[];
  /** How many attempts have been added since it was read. */
  added: number;
  /** The arrival that it now stands for, if that has changed since it was read. */
  latest?: Arrival;
}

/**
 * A producer has sent a dead letter's id and body again, and that failed too. The dead letter then
 * stands for the latest sending, and is open. A failure that is on record already changes nothing,
 * and one that was overtaken by a later one only joins the history.
 */
export function afterArrival(sendings: Sendings, arrival: Arrival): Sendings {
  const { failedAt, attempts, message } = arrival;
  const stored = JSON.parse(JSON.stringify(toPlain(message.properties))) as { headers?: Headers };
  const hasSameHeaders = isDeepStrictEqual(
    carriedHeaders(stored.headers),
    carriedHeaders(sendings.headers),
  );
  if (isRepeat(sendings, arrival, hasSameHeaders)) return sendings;

  const history = [...sendings.history, ...attempts]
    .sort((one, other) => Date.parse(one.at) - Date.parse(other.at))
    .slice(-Math.max(MAX_HISTORY, attempts.length));
  const added = sendings.added + attempts.length;
  return Date.parse(failedAt) < Date.parse(sendings.failedAt)
    ? { ...sendings, history, added }
    : { isOpen: true, failedAt, headers: stored.headers, history, added, latest: arrival };
}

function isRepeat(sendings: Sendings, arrival: Arrival, hasSameHeaders: boolean): boolean {
  const later = Date.parse(arrival.failedAt) - Date.parse(sendings.failedAt);
  if (!arrival.isDated) return hasSameHeaders && sendings.isOpen && later < REDELIVERY_TIME;
  // Two sendings can fail in one instant, as the broker's times are whole seconds.
  if (later === 0 && !hasSameHeaders) return false;
  const last = arrival.attempts.at(-1);
  return !last || sendings.history.some(({ at, error }) => at === last.at && error === last.error);
}
