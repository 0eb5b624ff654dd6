import { setTimeout as sleep } from 'node:timers/promises';
import type { Service } from '../../test/support/service';
import type { Arena } from './arena';

const POLL_INTERVAL = 250;
const STALL_TIMEOUT = 60_000;

/** Only tells when to stop waiting. No figure depends on how often it looks. */
export async function untilReached(service: Service, goal: number, read: () => Promise<number>) {
  let best = 0;
  let movedAt = Date.now();
  while (best < goal) {
    await sleep(POLL_INTERVAL);
    const now = await read();
    if (now > best) [best, movedAt] = [now, Date.now()];
    else if (!service.isRunning || Date.now() - movedAt > STALL_TIMEOUT)
      throw new Error(`Stopped at ${best} of ${goal}. Its output:\n${service.output.slice(-4000)}`);
  }
}

/** Watches the id sequence, which costs nothing, and counts only after the last id is taken. */
export async function untilStored(arena: Arena, service: Service, table: string, rows: number) {
  const read = (expression: string) => async () =>
    (await arena.row<{ value: number }>(`SELECT coalesce((${expression}), 0)::int AS value`)).value;
  const lastId = `pg_sequence_last_value(pg_get_serial_sequence('${table}', 'id'))`;
  await untilReached(service, rows, read(lastId));
  await untilReached(service, rows, read(`SELECT count(*) FROM ${table}`));
}
