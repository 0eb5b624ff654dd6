import {
  QueryCache,
  QueryClient,
  useInfiniteQuery,
  useMutation,
  useQuery,
  type UseInfiniteQueryResult,
  type UseMutationResult,
  type UseQueryResult,
} from '@tanstack/react-query';
import { call, isPassing, isRefusedToken } from './client';
import { withQuery } from './paths';
import type { Exchange, Page, QueuePage, Verdict } from './types';

export const INFO = '/api/info';
export const LIVE = 2000;
export const RELAXED = 10_000;

/** What could not be read in an outage is read until it can be, so no page needs a reload. */
function untilRecovered({ state }: { state: { error: Error | null } }): number | false {
  return isPassing(state.error) && LIVE;
}

// The browser's idea of being offline says nothing about a service on loopback.
export const queryClient: QueryClient = new QueryClient({
  defaultOptions: {
    queries: {
      retry: false,
      networkMode: 'always',
      refetchOnWindowFocus: false,
      refetchInterval: untilRecovered,
    },
    mutations: { networkMode: 'always' },
  },
  queryCache: new QueryCache({
    onError(error, { queryKey }) {
      if (isRefusedToken(error) && queryKey[0] !== INFO)
        void queryClient.invalidateQueries({ queryKey: [INFO] });
    },
  }),
});

/** Reads once, or again `every` so many milliseconds. */
export function useRead<Answer>(path: string, every?: number): UseQueryResult<Answer> {
  return useQuery({
    queryKey: [path],
    queryFn: () => call<Answer>('GET', path),
    refetchInterval: every ?? untilRecovered,
    refetchOnWindowFocus: every !== undefined,
  });
}

export type Pages<Listed> = UseInfiniteQueryResult<Listed>;

/** The pages read so far, as one. Without `every` it stays as it is until the user acts. */
export function usePages<Listed extends Page<unknown>>(
  path: string,
  every?: number,
): Pages<Listed> {
  return useInfiniteQuery({
    queryKey: [path, 'pages'],
    queryFn: ({ pageParam }) => call<Listed>('GET', withQuery(path, { cursor: pageParam })),
    initialPageParam: '',
    getNextPageParam: ({ next }) => next,
    select: ({ pages }) => ({ ...pages[0], items: pages.flatMap(({ items }) => items) }) as Listed,
    refetchInterval: every ?? untilRecovered,
  });
}

export function refreshAll(): void {
  void queryClient.invalidateQueries();
}

/** A change may show anywhere, so all that is on the screen is read again. */
export function useChange<Answer, Input = void>(
  change: (input: Input) => Promise<Answer>,
  then?: (answer: Answer) => void,
): UseMutationResult<Answer, Error, Input> {
  return useMutation({
    mutationFn: change,
    onSuccess(answer) {
      then?.(answer);
      // After the render, so that a page that has just been left asks for nothing.
      setTimeout(refreshAll);
    },
  });
}

export function useQueues(): UseQueryResult<QueuePage> {
  return useRead('/api/queues', LIVE);
}

export function useExchanges(): UseQueryResult<Page<Exchange>> {
  return useRead('/api/exchanges', RELAXED);
}

export function useVerdict(): UseQueryResult<Verdict> {
  return useRead('/api/status', LIVE);
}
