import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { queuePath } from '../rest/client';
import { useQueues } from '../rest/queries';
import type { Queue } from '../rest/types';

const TARGETS = { handler: 'To a handler', http: 'To an HTTP target', table: 'To a table' };

export function describeQueue({ target, fifo, encrypted }: Queue): string {
  return [target ? TARGETS[target] : 'No target', fifo && 'FIFO', encrypted && 'encrypted']
    .filter(Boolean)
    .join(' · ');
}

export function depthsOf(
  queue: Queue,
): Record<'Ready' | 'In flight' | 'Retrying' | 'Delayed', number | null> {
  const { ready, locked, unacked, retrying, delayed, fifo } = queue;
  // What a FIFO queue's target has in hand is among the locked messages already.
  return {
    Ready: ready,
    'In flight': fifo ? locked : (locked ?? 0) + unacked,
    Retrying: retrying,
    Delayed: delayed,
  };
}

export function QueueName({ queue }: { queue: Queue }): ReactNode {
  return (
    <>
      <Link className="lead" href={queuePath(queue.name)}>
        {queue.name}
      </Link>
      <small>{describeQueue(queue)}</small>
    </>
  );
}

/** For a select field, after the words for choosing none. */
export function useQueueOptions(none: string): [string, string][] {
  const queues = useQueues().data?.items ?? [];
  return [['', none], ...queues.map(({ name }): [string, string] => [name, name])];
}
