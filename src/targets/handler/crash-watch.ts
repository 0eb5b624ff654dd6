import { createHash, randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { SECOND } from '../../common/duration';
import type { Message } from '../../message/message';
import { Semaphore } from '../../platform/concurrency/semaphore';
import { within } from '../../platform/concurrency/time';
import { Database } from '../../platform/database/database';
import { CrashedError } from '../../policy/errors';

const NOTING_TIMEOUT = 2 * SECOND;

/**
 * Finds the message that kills the process. The broker's delivery count cannot: it rises for every
 * message in hand, and on every lost connection.
 *
 * So the run of a redelivered message is noted before it starts, and struck out when it ends. A note
 * that is still there means the process died during that run. The message then runs with nothing
 * beside it, and if the process dies again, there is no one else to blame.
 */
@Injectable()
export class CrashWatch {
  private readonly process = randomUUID();
  private readonly gate = new Semaphore();
  private hasNoted = false;

  constructor(private readonly database: Database) {}

  /** A run that a planned stop cuts short is no crash. */
  async beforeApplicationShutdown(): Promise<void> {
    if (this.hasNoted)
      await this.query('DELETE FROM dlc.handler_runs WHERE message <> $1 AND process = $2', '');
  }

  async run<Value>(
    message: Message,
    wasRedelivered: boolean,
    work: () => Promise<Value>,
  ): Promise<Value> {
    if (!wasRedelivered) return this.gate.run(work);

    this.hasNoted = true;
    const key = keyOf(message);
    const noted = async (): Promise<Value> => {
      await this.query('INSERT INTO dlc.handler_runs VALUES ($1, $2) ON CONFLICT DO NOTHING', key);
      return work().finally(() => this.strikeOut(key));
    };
    const deaths = await this.query(
      'SELECT FROM dlc.handler_runs WHERE message = $1 AND process <> $2',
      key,
    );
    if (deaths.length === 0) return this.gate.run(noted);
    if (deaths.length === 1) return this.gate.runAlone(noted);

    await this.strikeOut(key);
    throw new CrashedError(
      'The process crashed each time that this message was handled, the last time with no other in flight',
    );
  }

  /** Also clears notes whose message never came back. */
  private async strikeOut(key: string): Promise<void> {
    await this.query(
      `DELETE FROM dlc.handler_runs WHERE message = $1 OR (process <> $2 AND started_at < now() - interval '7 days')`,
      key,
    );
  }

  /** Handlers go on working while the database is out. Crashes are counted again once it is back. */
  private query(text: string, key: string): Promise<unknown[]> {
    return within(NOTING_TIMEOUT, this.database.query(text, [key, this.process])).catch(() => []);
  }
}

/** The same for each redelivery. An id that we made up is left out, as it is new each time. */
function keyOf({ id, idIsStored, body, journey }: Message): string {
  return createHash('sha256')
    .update(JSON.stringify([journey.queue, idIsStored && id]))
    .update(body)
    .digest('base64');
}
