import { randomUUID } from 'node:crypto';
import type { SendResult } from '../../queues/rest/api';
import type { Client } from '../api/client';
import { postOnce } from '../api/post-once';
import { CliError, EXIT } from '../exit';

/** Sends under a key, and asks again if the answer is lost. After a failure it gives the user the key. */
export async function sendOnce(
  client: Client,
  path: string,
  message: object,
  givenKey: string | undefined,
): Promise<SendResult> {
  const request = [`${path}/messages`, { messages: [message] }] as const;
  const key = givenKey ?? randomUUID();
  const offerKey = (error: unknown): never => {
    if (error instanceof CliError && error.mayPass && givenKey === undefined)
      error.message += `\nTo repeat it without a second message, add --idempotency-key ${key}`;
    throw error;
  };
  try {
    return await client.post(...request, key);
  } catch (error) {
    if (!(error instanceof CliError)) throw error;
    // Keys need PostgreSQL. A key that was made just now is no repeat, so the send can do without.
    if (error.problem.keyUnchecked && givenKey === undefined) return client.post(...request);
    if (error.exitCode !== EXIT.unreachable) offerKey(error);
    return postOnce<SendResult>(client, ...request, key).catch(offerKey);
  }
}
