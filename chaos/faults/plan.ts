import type { Random } from '../random';

/** Dealt again and again in a new order, so that even a short run has every kind. */
const DECK = [
  'kill instance',
  'kill instance',
  'kill leader',
  'kill PostgreSQL',
  'cut broker',
  'cut database',
  'freeze broker',
  'freeze database',
  'memory alarm',
] as const;

export type FaultKind = (typeof DECK)[number];

/** One freeze in four outlasts the service's time-out, so that stale bytes arrive after it. */
const LONG: Partial<Record<FaultKind, number>> = {
  'freeze broker': 32_000,
  'freeze database': 12_000,
};

export interface Fault {
  kind: FaultKind;
  /** Until the next fault. */
  gap: number;
  duration: number;
  /** Chooses the instance, queue or node. */
  victim: number;
}

export function planFaults(count: number, random: Random) {
  const kinds: FaultKind[] = [];
  while (kinds.length < count) kinds.push(...random.shuffled(DECK));
  return kinds.slice(0, count).map((kind): Fault => ({
    kind,
    gap: random.between(2000, 3500),
    duration: (random.fraction() < 0.25 && LONG[kind]) || random.between(500, 3000),
    victim: random.between(0, 2 ** 16),
  }));
}
