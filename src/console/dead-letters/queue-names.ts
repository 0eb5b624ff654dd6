import { RELAXED, useRead } from '../rest/queries';
import type { QueueNames } from '../rest/types';

/** For a select field: the words for none, the service's queues, and those of collected dead letters. */
export function useQueueNames(none: string): [string, string][] {
  const names = useRead<QueueNames>('/api/causes/queues', RELAXED).data?.names ?? [];
  return [['', none], ...names.map((name): [string, string] => [name, name])];
}
