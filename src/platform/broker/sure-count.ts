import type { Message as Raw } from 'amqplib';
import { TargetDownError } from '../../policy/errors';
import type { QueueCounts, Topology } from './topology';

/**
 * For a caller that will destroy what looks empty. A quorum queue whose leader is slow or missing is
 * reported with no messages and no consumers, so that answer is asked for again with a consumer of
 * our own attached: a true one has to count it.
 */
export async function sureCount(
  topology: Topology,
  queue: string,
): Promise<QueueCounts | undefined> {
  const counts = await topology.inspect(queue);
  if (!counts || counts.ready > 0 || counts.consumers > 0) return counts;

  return topology.run(async (channel) => {
    const taken: Raw[] = [];
    await channel.prefetch(1);
    const { consumerTag } = await channel.consume(queue, (raw) => raw && taken.push(raw));
    const { messageCount, consumerCount } = await channel.checkQueue(queue);
    await channel.cancel(consumerTag);
    for (const raw of taken) channel.nack(raw);
    if (consumerCount === 0) throw new TargetDownError(`RabbitMQ cannot count "${queue}" just now`);
    return { ready: messageCount + taken.length, consumers: consumerCount - 1 };
  });
}
