import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../common/duration';
import type { Client } from '../api/client';
import { CliError } from '../exit';

const TRIES = 10;

/** Makes a queue or an exchange, unless the name is taken. */
export function create<Thing>(
  client: Client,
  path: string,
  settings: object,
  ifTaken: string,
): Promise<Thing> {
  return client.put<Thing>(path, { ...settings, version: null }).catch((error: unknown) => {
    throw conflictOf(error) === 'taken' ? new CliError(ifTaken) : error;
  });
}

/** Reads, changes and writes. If someone else writes in between, it starts again from what they wrote. */
export async function edit<Thing extends { version: string }>(
  client: Client,
  path: string,
  change: (present: Thing) => object,
): Promise<Thing> {
  for (let tries = 1; ; tries++) {
    const present = await client.get<Thing>(path);
    try {
      return await client.put<Thing>(path, { ...change(present), version: present.version });
    } catch (error) {
      if (conflictOf(error) !== 'changed') throw error;
      if (tries === TRIES)
        throw new CliError('Others keep changing it, so nothing was changed. Run this again');
      await sleep((Math.random() * SECOND) / 4);
    }
  }
}

function conflictOf(error: unknown): string | undefined {
  return error instanceof CliError ? error.problem.conflict : undefined;
}
