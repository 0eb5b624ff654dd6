import { setTimeout as sleep } from 'node:timers/promises';
import type { ConfirmChannel } from 'amqplib';
import { SALES } from '../../test/support/stage';
import type { Arena } from '../harness/arena';
import type { Contender } from '../harness/contenders';
import { publish, validSale } from '../harness/messages';
import { untilReached, untilStored } from '../harness/progress';
import { stopAndVerifyAcked, verifySales } from '../harness/verify';
import type { Figures } from '../report/metrics';
import { percentiles } from '../report/statistics';

interface Flow {
  perSecond: number;
  /** Messages that are sent first and not measured. */
  warmUp: number;
  count: number;
}

/** The time from each publish to its commit, on the one clock that this machine has. */
export async function measureSteadyFlow(
  arena: Arena,
  contender: Contender,
  { perSecond, warmUp, count }: Flow,
): Promise<Figures> {
  const channel = await arena.declare(SALES);
  const service = contender(arena);
  await untilReached(service, 1, async () => (await channel.checkQueue(SALES)).consumerCount);
  await arena.rows('CHECKPOINT');

  const total = warmUp + count;
  const sentAt = await publishSteadily(channel, total, perSecond);
  await untilStored(arena, service, 'sales', total);
  await stopAndVerifyAcked(service, channel, SALES);
  await verifySales(arena, 'sales', total);

  const commits = await arena.rows<{ at: number }>(`
    SELECT extract(epoch FROM pg_xact_commit_timestamp(xmin))::float8 * 1000 AS at
    FROM sales ORDER BY split_part(itemname, '-', 2)::int`);
  const latencies = commits.map(({ at }, index) => at - (sentAt[index] ?? NaN));
  return { count, ...percentiles(latencies.slice(warmUp)) };
}

/** Keeps to the schedule whatever the consumer does, so a stall shows in every message behind it. */
async function publishSteadily(channel: ConfirmChannel, count: number, perSecond: number) {
  const now = () => performance.timeOrigin + performance.now();
  const sentAt: number[] = [];
  const start = now();
  while (sentAt.length < count) {
    const due = Math.min(count, ((now() - start) * perSecond) / 1000);
    while (sentAt.length < due) {
      const index = sentAt.push(now()) - 1;
      publish(channel, SALES, validSale(index));
    }
    await sleep(1);
  }
  await channel.waitForConfirms();
  return sentAt;
}
