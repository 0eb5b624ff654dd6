import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { counted } from '../../common/text';
import { ActionButton } from '../controls/actions';
import { call } from '../rest/client';
import { queuePath, withQuery } from '../rest/paths';
import type { Queue, Removed } from '../rest/types';
import { DestroyButton } from './destroy-button';

export function QueueActions({ queue }: { queue: Queue }): ReactNode {
  const [, navigate] = useLocation();
  const { name, state, madeIn } = queue;
  const path = queuePath(name);
  const isPaused = state === 'paused';

  async function purge(force: boolean): Promise<string> {
    const { removed } = await call<Removed>('POST', `${path}/purge`, { force });
    return `Destroyed ${counted(removed, 'message')}`;
  }

  async function remove(force: boolean): Promise<string> {
    await call('DELETE', withQuery(path, { force }));
    navigate('/queues');
    return `Deleted ${name}`;
  }

  return (
    <>
      <ActionButton
        words={isPaused ? 'Resume' : 'Pause'}
        act={() => call('POST', `${path}/${isPaused ? 'resume' : 'pause'}`).then(() => undefined)}
      />
      <DestroyButton verb="Purge" queue={queue} act={purge} />
      {madeIn === 'api' && <DestroyButton verb="Delete" queue={queue} act={remove} />}
      <Link className="button primary" href={withQuery('/send', { queue: name })}>
        Send a message
      </Link>
    </>
  );
}
