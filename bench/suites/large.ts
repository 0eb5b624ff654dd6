import { randomBytes } from 'node:crypto';
import { sale, SALES } from '../../test/support/stage';
import { product } from '../harness/contenders';
import { scaled } from '../harness/messages';
import {
  growthAtMost,
  memoryInBudget,
  rateAtLeast,
  SAME_MEMORY,
  type Case,
  type Suite,
} from '../harness/suite';
import { BACKLOG, measureDrain } from '../measures/drain';
import { measureForwarding } from '../measures/forwarding';
import { draining } from './drain';
import { httpTarget } from './targets';

const MILLION = 1_000_000;
const HUGE_COUNT = 40;
const HUGE_BYTES = 10_000_000;

const baseline = draining('Baseline', product());
const longBacklog = draining('Ten times the backlog', product(), MILLION);

const fullTable: Case = {
  label: 'A table with ten times the backlog in it',
  async run(arena, scale) {
    const existing = scaled(MILLION, scale);
    await arena.rows(`
      INSERT INTO sales (itemname, price) SELECT 'old-' || n, 1.10 FROM generate_series(1, ${existing}) n;
      INSERT INTO dlc.receipts (queue, message_id, fingerprint)
      SELECT '${SALES}', gen_random_uuid(), n FROM generate_series(1, ${existing}) n`);
    await arena.rows('VACUUM ANALYZE sales, dlc.receipts');
    return measureDrain(arena, product(), { count: scaled(BACKLOG, scale), existing });
  },
};

/** Random, so that PostgreSQL cannot compress them away. */
function hugeMessages(scale: number) {
  const bodyOf = () => sale(randomBytes(HUGE_BYTES / 2).toString('hex'));
  return { count: scaled(HUGE_COUNT, scale), bodyOf };
}

const hugeDeadLetters: Case = {
  label: '10 MB messages, stored as dead letters',
  run(arena, scale) {
    const messages = hugeMessages(scale);
    return measureDrain(arena, product(), { ...messages, invalid: messages.count });
  },
};

const hugeForwarded: Case = {
  label: '10 MB messages, to an HTTP target',
  run: (arena, scale) => measureForwarding(arena, httpTarget, hugeMessages(scale)),
};

function sameMemory(of: Case) {
  const label = `${of.label}: peak RSS against the baseline`;
  return growthAtMost(SAME_MEMORY, label, 'peakRss', of, baseline);
}

const grown = [longBacklog, fullTable];
const huge = [hugeDeadLetters, hugeForwarded];

export const large: Suite = {
  name: 'large',
  title: 'Large backlogs, tables and messages',
  onlyByName: true,
  cases: [baseline, ...grown, ...huge],
  targets: [
    ...grown.map((of) => rateAtLeast(0.75, `${of.label}: rate against the baseline`, of, baseline)),
    ...grown.map(sameMemory),
    ...[...grown, ...huge].map((of) => memoryInBudget(`${of.label}: peak RSS`, of)),
  ],
};
