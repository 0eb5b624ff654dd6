import { useQueues } from '../rest/queries';

/** For a select field, after the words for choosing none. */
export function useQueueOptions(none: string): [string, string][] {
  const queues = useQueues().data?.items ?? [];
  return [['', none], ...queues.map(({ name }): [string, string] => [name, name])];
}
