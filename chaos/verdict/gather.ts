import type { Job } from '../../src/dead-letters/jobs/api';
import { eventually } from '../../test/support/eventually';
import { inTurn } from '../random';
import { select, type Rig } from '../rig/rig';
import type { DeadLetter } from './evidence';

/** The part of the evidence that the database and the instances hold. */
export async function gather(rig: Rig) {
  const sales = await select<{ id: string }>(rig, 'SELECT itemName AS id FROM sales');
  const deadLetters = await select<DeadLetter>(
    rig,
    // An invalid sale spends one attempt each time that it comes.
    `SELECT message_id AS id, status, jsonb_array_length(originals.attempts) - 1 AS reopened
     FROM dlc.dead_letters JOIN dlc.originals USING (id)`,
  );
  const jobs: Job[] = [];
  let turn = 0;
  const survivors = rig.instances.filter(({ exits }) => exits.length === 0);
  for (const { id } of await select<{ id: string }>(rig, 'SELECT id FROM dlc.jobs ORDER BY id')) {
    if (survivors.length === 0) break;
    // One instance that is still unwell must not cost the whole verdict.
    jobs.push(
      await eventually(() => inTurn(survivors, turn++).call<Job>('GET', `/api/jobs/${id}`)),
    );
  }
  const exits = rig.instances.flatMap((instance) => instance.exits);
  return { rows: sales.map(({ id }) => id), deadLetters, jobs, exits };
}
