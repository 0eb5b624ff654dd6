import { useRef } from 'react';
import { call, newKey } from './client';

/** Posts with an idempotency key. Asked the same again after a failure, it uses the same key. */
export function usePostOnce(): <Answer>(path: string, body: object) => Promise<Answer> {
  const unanswered = useRef(new Map<string, string>());
  return async <Answer>(path: string, body: object) => {
    const request = JSON.stringify([path, body]);
    const key = unanswered.current.get(request) ?? newKey();
    unanswered.current.set(request, key);
    const answer = await call<Answer>('POST', path, body, key);
    unanswered.current.delete(request);
    return answer;
  };
}
