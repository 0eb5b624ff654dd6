import { useRef } from 'react';
import { ApiError, call, isUnanswered, newKey } from '../rest/client';
import type { SendResult } from '../rest/types';

/** Gives a way to send that makes one message of a send which is repeated after a failure. */
export function useSend(): (path: string, message: object) => Promise<SendResult> {
  const unanswered = useRef<{ request: string; key: string }>(undefined);

  return async (path, message) => {
    const request = JSON.stringify([path, message]);
    const earlier = unanswered.current?.request === request ? unanswered.current : undefined;
    const { key } = (unanswered.current = earlier ?? { request, key: newKey() });
    const post = (key?: string): Promise<SendResult> =>
      call('POST', `${path}/messages`, { messages: [message] }, key);

    const result = await post(key).catch((error: unknown) => {
      // Keys need PostgreSQL. A first try is no repeat, so it can go to the broker without one.
      if (!earlier && error instanceof ApiError && error.problem.keyUnchecked) return post();
      if (error instanceof Error && isUnanswered(error))
        error.message +=
          ', so the message may or may not be sent. Send it again as it is, and it will not be sent twice';
      throw error;
    });
    unanswered.current = undefined;
    return result;
  };
}
