import { setTimeout as sleep } from 'node:timers/promises';
import type { Channel } from 'amqplib';
import { eventually } from '../../test/support/eventually';
import type { Service } from '../../test/support/service';
import type { Arena } from './arena';

const LAST_ACKS_TIME = 500;

export function verifyCounts(expected: number, counts: Record<string, number>) {
  for (const [what, count] of Object.entries(counts)) {
    if (count !== expected) throw new Error(`Expected ${expected} ${what}, and found ${count}`);
  }
}

/** Every sale once, and a receipt for each. */
export async function verifySales(arena: Arena, table: string, expected: number) {
  const counts = await arena.row<Record<string, number>>(`
    SELECT count(*)::int AS rows, count(DISTINCT itemname COLLATE "C")::int AS "different sales",
           (SELECT count(*)::int FROM dlc.receipts) AS receipts
    FROM ${table}`);
  verifyCounts(expected, counts);
}

export async function verifyDeadLetters(arena: Arena, expected: number) {
  const counts = await arena.row<Record<string, number>>(`
    SELECT count(*)::int AS "dead letters", count(DISTINCT message_id)::int AS "dead-letter ids"
    FROM dlc.originals`);
  verifyCounts(expected, counts);
}

/** Stops the consumer first, since what it never acked only then counts as ready again. */
export async function stopAndVerifyAcked(service: Service, channel: Channel, queue: string) {
  await sleep(LAST_ACKS_TIME);
  await service.stop();
  const left = await eventually(async () => {
    const { consumerCount, messageCount } = await channel.checkQueue(queue);
    verifyCounts(0, { consumers: consumerCount });
    return messageCount;
  });
  verifyCounts(0, { 'messages left in the queue': left });
}
