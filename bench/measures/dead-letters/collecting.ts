import { deadLetterQueue } from '../../../src/platform/broker/layout';
import type { Arena } from '../../harness/arena';
import { peakRss, product } from '../../harness/contenders';
import { publishBacklog } from '../../harness/messages';
import { untilStored } from '../../harness/progress';
import { failedSale, failureHeaders } from './failed-sales';

export const DEAD_LETTER_QUEUE = 'sales-dead-letter-queue';

/** Fills the dead-letter queue and starts the service, which is left running once it has them all. */
export async function collectBacklog(arena: Arena, count: number) {
  const channel = await arena.stage.channel();
  await channel.assertQueue(DEAD_LETTER_QUEUE, {
    arguments: deadLetterQueue(DEAD_LETTER_QUEUE).arguments,
  });
  await publishBacklog(channel, DEAD_LETTER_QUEUE, count, failedSale, failureHeaders);
  await arena.rows('CHECKPOINT');

  const service = await product()(arena).listening();
  await untilStored(arena, service, 'dlc.dead_letters', count);
  return { service, channel, memory: peakRss(service) };
}
