import { randomUUID } from 'node:crypto';
import type { SendRequest, SendResult } from './api';

/** How far a send has come, over all its tries. Messages are named by their place in the request. */
export interface SendProgress {
  ids: string[];
  /** Those that a FIFO queue drops. */
  repeats: number[];
  /** The copies that a later try must not make again, by queue. */
  stored: [queue: string, places: number[]][];
  isDone: boolean;
}

export function startOf({ messages }: SendRequest): SendProgress {
  const ids = messages.map(({ id }) => id ?? randomUUID());
  return { ids, repeats: [], stored: [], isDone: false };
}

export function resultOf({ ids, repeats }: SendProgress): SendResult {
  const dropped = new Set(repeats);
  return { messages: ids.map((id, place) => (dropped.has(place) ? { id, repeat: true } : { id })) };
}
