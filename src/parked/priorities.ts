import type { Sql } from '../platform/database/database';

/** Counts FIFO messages with a priority, which RabbitMQ 4 lets overtake others on their way here. */
export async function addWithPriority(sql: Sql, queue: string, count: number): Promise<void> {
  if (count === 0) return;
  await sql.query(
    `INSERT INTO dlc.queues AS queues (name, with_priority) VALUES ($1, $2)
     ON CONFLICT (name) DO UPDATE SET with_priority = queues.with_priority + $2`,
    [queue, count],
  );
}

export async function countWithPriority(sql: Sql): Promise<Map<string, number>> {
  const rows = await sql.query<{ name: string; count: number }>(
    'SELECT name, with_priority::float AS count FROM dlc.queues WHERE with_priority > 0',
  );
  return new Map(rows.map(({ name, count }) => [name, count]));
}
