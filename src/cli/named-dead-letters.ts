import type { DeadLetter, Status } from '../dead-letters/api';
import type { Client } from './client';

/** Those that were asked for by id. They have any status, unless one is given. */
export async function* namedDeadLetters(
  client: Client,
  ids: string[],
  status: Status | undefined,
): AsyncGenerator<DeadLetter> {
  for (const id of ids) {
    const letter = await client.get<DeadLetter>(`/api/dead-letters/${id}`);
    if (letter.status === (status ?? letter.status)) yield letter;
  }
}
