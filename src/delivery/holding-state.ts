import type { QueueStatus } from '../catalogue/status';
import { SECOND } from '../common/duration';
import type { Problem } from '../platform/logging/trouble';
import type { Breaker } from '../policy/hold/breaker';
import type { Delivery } from './delivery';
import type { Standstill } from './subscription';

/** A queue with held messages counts as flowing for this long after each delivery. */
const FLOWING_FOR = 2 * SECOND;

/** A queue with messages in hand is `holding` in an outage, or when only held ones are left to it. */
export function holdingState(
  { outage }: Breaker,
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
  };
}

/** The target has answered, but the retry or dead letter that follows cannot be stored or published. */
export function unsettledState(problem: Problem): Standstill {
  return { state: 'holding', ...problem, waitsFor: serverBehind(problem) };
}

export function serverBehind({ reason }: Problem): 'database' | 'broker' {
  return /PostgreSQL|SQLSTATE|cannot be stored/.test(reason) ? 'database' : 'broker';
}

export function oldestHold(held: Delivery[]): Pick<QueueStatus, 'heldSince' | 'heldReason'> {
  let [oldest] = held;
  if (!oldest) return {};
  for (const delivery of held) if (delivery.heldSince < oldest.heldSince) oldest = delivery;
  return {
    heldSince: new Date(oldest.heldSince).toISOString(),
    heldReason: oldest.heldFor?.summary,
  };
}
