import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { counted } from '../../common/text';
import { Callout, type Tone } from '../controls/callout';
import { Since } from '../controls/time';
import { queuePage } from '../rest/paths';
import type { Queue } from '../rest/types';

function troubleOf({
  state,
  reason,
  since,
  waitingGroups,
  stuck,
}: Queue): [Tone, string, string] | undefined {
  if (state === 'disconnected')
    return ['bad', 'is disconnected', 'The service cannot consume it, and keeps trying.'];
  // With no start time, the target is fine: the service cannot ack or store what it has handled.
  if (state === 'holding')
    return [
      'warn',
      'is holding',
      `${since ? 'The target is out. ' : ''}Messages wait and spend no attempts, and delivery resumes by itself.`,
    ];
  if (state === 'paused')
    return ['warn', 'is paused', 'Messages wait until an operator resumes it.'];
  if (stuck)
    return [
      'warn',
      'cannot move due messages on',
      'They wait in PostgreSQL, and one is tried each second.',
    ];
  if (waitingGroups)
    return [
      'warn',
      `has ${counted(waitingGroups, 'group')} waiting`,
      'A group moves on once its dead letter is replayed or discarded.',
    ];
  return reason ? ['plain', 'is idle', ''] : undefined;
}

export function isTroubled(queue: Queue): boolean {
  return troubleOf(queue) !== undefined;
}

export function QueueTrouble({ queue, isLinked }: { queue: Queue; isLinked?: boolean }): ReactNode {
  const trouble = troubleOf(queue);
  if (!trouble) return null;
  const [tone, what, meaning] = trouble;
  const { name, since = queue.groupsWaitSince, reason = queue.stuckReason } = queue;
  return (
    <Callout
      tone={tone}
      title={`${name} ${what}`}
      actions={
        isLinked && (
          <Link className="button" href={queuePage(name)}>
            Open the queue
          </Link>
        )
      }
    >
      {reason && <code className="reason">{reason}</code>}
      <Since at={since} />
      {meaning}
    </Callout>
  );
}
