import { peer, product, type Contender } from '../harness/contenders';
import { scaled } from '../harness/messages';
import type { Case, Suite } from '../harness/suite';
import { measureSteadyFlow } from '../measures/steady-flow';

function flowing(label: string, contender: Contender): Case {
  return {
    label,
    run: (arena, scale) =>
      measureSteadyFlow(arena, contender, {
        perSecond: 1000,
        warmUp: 5000,
        count: scaled(20_000, scale),
      }),
  };
}

const ours = flowing('dead-letter-channel', product());
const rascal = flowing('Rascal, an insert per message', peer('rascal'));

export const latency: Suite = {
  name: 'latency',
  title: 'From publish to commit, at 1,000 messages/s',
  cases: [ours, rascal],
  targets: [
    {
      label: "p99, against the larger of twice Rascal's and 20 ms",
      unit: ' ms',
      judge: (median) => ({
        value: median(ours, 'p99'),
        must: '≤',
        limit: Math.max(2 * median(rascal, 'p99'), 20),
      }),
    },
  ],
};
