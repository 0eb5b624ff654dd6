import { SECOND } from '../common/duration';
import type { Breaker } from '../policy/hold/breaker';
import type { Delivery } from './delivery';
import type { Standstill } from './subscription';

/** A queue with held messages counts as flowing for this long after each delivery. */
const FLOWING_FOR = 2 * SECOND;

/** A queue with messages in hand is `holding` in an outage, or when only held ones are left to it. */
export function holdingState(
  { outage, quietUntil }: Breaker,
  held: Delivery[],
  lastDeliveryAt: number,
): Standstill | undefined {
  const now = Date.now();
  const failure = outage?.failure ?? (now - lastDeliveryAt > FLOWING_FOR && held[0]?.heldFor);
  if (!failure) return undefined;
  // The outage on record may be an earlier one, whose messages have all left.
  const heldSince = held.reduce(
    (time, { holdRecord }) => Math.min(time, holdRecord?.since ?? now),
    now,
  );
  const since = outage && held.length === 0 ? outage.since : Math.max(heldSince, lastDeliveryAt);
  return {
    state: 'holding',
    reason: failure.summary,
    since: new Date(since).toISOString(),
    quietUntil: quietUntil > now ? new Date(quietUntil).toISOString() : undefined,
  };
}
