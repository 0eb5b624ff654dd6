import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { ActionButton, ConfirmButton } from '../controls/actions';
import { call } from '../rest/client';
import { queuePath, withQuery } from '../rest/paths';
import type { Queue, Removed } from '../rest/types';
import { counted } from '../wording/amounts';
import { depthsOf } from './depths';

export function QueueActions({ queue }: { queue: Queue }): ReactNode {
  const [, navigate] = useLocation();
  const { name, state, madeIn } = queue;
  const path = queuePath(name);
  const isPaused = state === 'paused';
  const held = Object.values(depthsOf(queue)).reduce<number>((sum, count) => sum + (count ?? 0), 0);
  // Only if the user was told of messages. Otherwise the service refuses, should any have come.
  const force = held > 0;
  const loss = force
    ? `It has ${counted(held, 'message')} now. Its messages are destroyed for good, and do not become dead letters.`
    : 'It has no messages now.';

  async function purge(): Promise<string> {
    const { removed } = await call<Removed>('POST', `${path}/purge`, { force });
    return `Destroyed ${counted(removed, 'message')}`;
  }

  async function remove(): Promise<string> {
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
      <ConfirmButton words="Purge" title={`Purge ${name}?`} act={purge}>
        {loss}
      </ConfirmButton>
      {madeIn === 'api' && (
        <ConfirmButton words="Delete" title={`Delete ${name}?`} act={remove}>
          {loss} The dead letters that it has stay.
        </ConfirmButton>
      )}
      <Link className="button primary" href={withQuery('/send', { queue: name })}>
        Send a message
      </Link>
    </>
  );
}
