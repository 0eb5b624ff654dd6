import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { counted } from '../../common/text';
import { ActionButton, ConfirmButton } from '../controls/actions';
import { call } from '../rest/client';
import { queuePath, withQuery } from '../rest/paths';
import type { Queue, Removed } from '../rest/types';
import { number } from '../wording/amounts';
import { depthsOf } from './depths';

/**
 * What a purge or a delete would destroy. It is forced only if the user is told of messages, so that
 * the service refuses should any have come since.
 */
function lossOf(queue: Queue): { force: boolean; loss: string } {
  const depths = Object.values(depthsOf(queue));
  if (depths.includes(null)) return { force: false, loss: 'Its messages cannot be counted now.' };
  const inHand = queue.target && !queue.fifo ? (queue.unacked ?? 0) : 0;
  const count = depths.reduce<number>((sum, depth) => sum + (depth ?? 0), -inHand);
  const destroyed =
    count > 0
      ? `This destroys ${counted(count, 'message')} for good, and makes no dead letters.`
      : 'There are no messages to destroy.';
  const spared = inHand > 0 ? ` A purge cannot reach the ${number(inHand)} held or in flight.` : '';
  return { force: count > 0, loss: destroyed + spared };
}

export function QueueActions({ queue }: { queue: Queue }): ReactNode {
  const [, navigate] = useLocation();
  const { name, state, madeIn } = queue;
  const path = queuePath(name);
  const isPaused = state === 'paused';
  const { force, loss } = lossOf(queue);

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
          {loss} The queue’s dead letters stay.
        </ConfirmButton>
      )}
      <Link className="button primary" href={withQuery('/send', { queue: name })}>
        Send a message
      </Link>
    </>
  );
}
