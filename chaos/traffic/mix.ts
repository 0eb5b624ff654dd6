import type { Random } from '../random';
import { MAX_ATTEMPTS } from '../rig/queues';

/** A `bad` sale is mended by the replay jobs' patch. A `hopeless` one fails again. */
export type Kind = 'sale' | 'bad' | 'hopeless' | 'flaky' | 'delayed' | 'fifo';

export interface Planned {
  id: string;
  kind: Kind;
  /** What the HTTP target answers before it takes the message. */
  refusals?: number[];
  delay?: number;
  group?: string;
  /** Its place in the group, from 0. */
  position?: number;
}

const GROUPS = 100;
/** The rest are good sales. */
const SHARES: [Kind, number][] = [
  ['bad', 0.02],
  ['hopeless', 0.001],
  ['flaky', 0.01],
  ['delayed', 0.005],
  ['fifo', 0.02],
];

export function* mix(count: number, random: Random): Generator<Planned> {
  const groupSizes = new Map<string, number>();
  for (let number = 0; number < count; number++) {
    const kind = kindAt(random.fraction());
    const id = `${kind}-${number}`;
    if (kind === 'flaky') yield { id, kind, refusals: refusals(random) };
    else if (kind === 'delayed') yield { id, kind, delay: random.between(500, 5000) };
    else if (kind === 'fifo') {
      const group = `group-${random.between(1, GROUPS)}`;
      const position = groupSizes.get(group) ?? 0;
      groupSizes.set(group, position + 1);
      const isFlaky = random.fraction() < 0.05;
      yield { id, kind, group, position, refusals: isFlaky ? refusals(random) : undefined };
    } else yield { id, kind };
  }
}

export function bodyOf({ id, kind, refusals }: Planned) {
  if (kind === 'sale') return JSON.stringify({ sale: { itemName: id, price: '110.10' } });
  if (kind === 'bad') return JSON.stringify({ sale: { itemName: id, price: 'free' } });
  if (kind === 'hopeless') return JSON.stringify({ sale: { price: 'free' } });
  return JSON.stringify({ refusals });
}

export const MENDING_PATCH = [{ op: 'replace', path: '/sale/price', value: '0.00' }];

function kindAt(fraction: number): Kind {
  let reach = 0;
  return SHARES.find(([, share]) => fraction < (reach += share))?.[0] ?? 'sale';
}

/** Too few to use up the attempts, or to count as evidence against the message. */
function refusals(random: Random) {
  const status = random.fraction() < 0.8 ? 500 : random.between(502, 503);
  return Array<number>(random.between(1, MAX_ATTEMPTS - 1)).fill(status);
}
