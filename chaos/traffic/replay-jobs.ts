import { pause } from '../../src/platform/concurrency/time';
import { inTurn } from '../random';
import type { Instance } from '../rig/instance';
import { QUEUES } from '../rig/queues';
import { MENDING_PATCH } from './mix';

const INTERVAL = 4000;
const REQUEST = {
  action: 'replay',
  filter: { queue: QUEUES.sales },
  patch: MENDING_PATCH,
  // The hopeless sales fail again, which would pause a job that began with a trial.
  trial: false,
};

/** Starts jobs without waiting for earlier ones, so some overlap. Gives the ids of those accepted. */
export async function keepReplaying(instances: Instance[], stop: AbortSignal) {
  const accepted: string[] = [];
  for (let turn = 0; !stop.aborted; turn++) {
    await inTurn(instances, turn)
      .call<{ id: string }>('POST', '/api/jobs', REQUEST)
      .then(
        ({ id }) => accepted.push(id),
        () => undefined,
      );
    await pause(INTERVAL, stop);
  }
  return accepted;
}
