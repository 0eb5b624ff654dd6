import type { QueueFacts } from '../broker/queue-facts';
import type { Topic } from './findings';

const RECREATE = 'drain it and declare it again';

/** The ways in which an existing queue would lose messages by itself. */
export function reportQueueRisks(facts: QueueFacts, brokerMajor: number, topic: Topic): void {
  const args = facts.arguments;
  const isQuorum = args['x-queue-type'] === 'quorum';

  if (!facts.durable)
    topic.error(
      'it is not durable, so a broker restart drops its messages',
      `${RECREATE} as durable`,
    );
  if (facts.autoDelete)
    topic.error(
      'it is auto-delete, so it and its messages go when we disconnect',
      `${RECREATE} without auto-delete`,
    );
  if ('x-expires' in args)
    topic.error(
      'x-expires deletes it, and drops its messages, when it is left unused',
      `${RECREATE} without x-expires`,
    );

  const drops: string[] = [];
  if ('x-message-ttl' in args) drops.push('messages older than x-message-ttl');
  for (const limit of ['x-max-length', 'x-max-length-bytes']) {
    if (limit in args && !String(args['x-overflow']).startsWith('reject-publish'))
      drops.push(`the oldest messages past ${limit}`);
  }
  const deliveryLimit = Number(args['x-delivery-limit'] ?? (brokerMajor >= 4 ? 20 : Infinity));
  const isUnlimited = deliveryLimit > 1_000_000 || (deliveryLimit < 0 && brokerMajor >= 4);
  if (isQuorum && !isUnlimited)
    drops.push(
      `a message that is returned more than ${Math.max(deliveryLimit, 0)} times (x-delivery-limit)`,
    );

  const policy = 'set a policy with dead-letter-exchange';
  for (const what of drops) {
    if (!('x-dead-letter-exchange' in args)) {
      topic.error(
        `it drops ${what}, unless a policy gives it a dead-letter exchange`,
        `remove the limit, or ${policy}`,
      );
    } else if (args['x-dead-letter-strategy'] !== 'at-least-once') {
      topic.risk(
        `the broker dead-letters ${what} without confirms, and may drop them`,
        'use a quorum queue with dead-letter-strategy at-least-once and overflow reject-publish',
      );
    }
  }
}
