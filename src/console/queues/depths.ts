import type { Queue } from '../rest/types';

export function depthsOf(
  queue: Queue,
): Record<'Ready' | 'In flight' | 'Retrying' | 'Delayed', number | null> {
  const { ready, locked, unacked, retrying, delayed, fifo } = queue;
  // What a FIFO queue's target has in hand is among the locked messages already.
  return {
    Ready: ready,
    'In flight': locked === null || unacked === null ? null : locked + (fifo ? 0 : unacked),
    Retrying: retrying,
    Delayed: delayed,
  };
}
