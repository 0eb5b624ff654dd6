import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../api/client';
import { CliError } from '../exit';

const RESTS = [250, 1000, 2000];

/** Asks again if the answer is lost. The key makes the service act once, however often it hears. */
export async function postOnce<Answer>(
  client: Client,
  path: string,
  body: object,
): Promise<Answer> {
  const key = randomUUID();
  for (const rest of RESTS) {
    try {
      return await client.post<Answer>(path, body, key);
    } catch (error) {
      if (!(error instanceof CliError && error.mayPass)) throw error;
      await sleep(rest);
    }
  }
  return client.post(path, body, key);
}
