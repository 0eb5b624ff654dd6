import { Injectable } from '@nestjs/common';
import { Broker } from '../broker/broker';
import { addressOf } from '../broker/layout';
import { plainCopy, publishCopy, type Copyable } from '../broker/message';
import type { Properties } from '../broker/properties';
import { NotPublishedError } from '../broker/publisher';
import { atMost } from '../concurrency/time';
import { SECOND } from '../config/duration';
import { isSealed, Keyring } from '../content/keyring';
import { Chore } from '../database/chore';
import { Database, type Sql } from '../database/database';
import { Catalogue } from '../delivery/catalogue';
import { BadMessageError } from '../policy/errors';
import { digestOf } from './arrival';
import { withoutFailureHeaders } from './failure-headers';
import {
  claimUnconfirmed,
  markReplays,
  recordConfirmed,
  recordRefused,
  type Refusal,
  type Replay,
} from './replay-records';

const CONFIRM_TIMEOUT = 5 * SECOND;
/** Few, because their sizes are not known until they are loaded. */
const RESENT_AT_A_TIME = 8;

/** Publishes marked replays, and publishes again any that nobody saw confirmed. */
@Injectable()
export class Replayer extends Chore {
  constructor(
    database: Database,
    private readonly broker: Broker,
    private readonly catalogue: Catalogue,
    private readonly keyring: Keyring,
  ) {
    super('Resending replays', SECOND, database);
  }

  /** Returns those that were still open. Publish them with `send` once the transaction is committed. */
  mark(sql: Sql, replays: Replay[], jobId?: string): Promise<Replay[]> {
    const stored = replays.map((replay) => ({
      ...replay,
      body: replay.body && this.protect(replay, replay.body),
    }));
    return markReplays(
      sql,
      stored,
      (queue) => this.catalogue.get(queue)?.target !== undefined,
      jobId,
    );
  }

  checkDestination(queue: string): void {
    if (this.catalogue.isDeadLetterQueue(queue))
      throw new BadMessageError(`destination: "${queue}" is a dead-letter queue`);
  }

  /** Returns those that the broker refused, which are open again. */
  async send(replays: Replay[]): Promise<Refusal[]> {
    const confirmed: Replay[] = [];
    const refused: Refusal[] = [];
    const sending = replays.map(async (replay) => {
      try {
        await this.publish(replay);
        confirmed.push(replay);
      } catch (error) {
        // After any other error it stays marked, and `step` comes back to it.
        if (error instanceof NotPublishedError)
          refused.push({
            id: replay.original.id,
            number: replay.number,
            why: `Not replayed: ${error.message}`,
          });
      }
    });
    // A confirm that comes after we have stopped waiting is still recorded, and spares a resend.
    const recorded = Promise.all(sending).then(async () => {
      if (confirmed.length > 0) await recordConfirmed(this.database, confirmed);
      if (refused.length > 0) await recordRefused(this.database, refused);
    });
    await atMost(CONFIRM_TIMEOUT, recorded);
    return refused;
  }

  protected async step(): Promise<boolean> {
    if (this.broker.obstacle) return false;
    const replays = await claimUnconfirmed(this.database, RESENT_AT_A_TIME);
    await this.send(replays);
    return replays.length > 0;
  }

  private async publish(replay: Replay): Promise<void> {
    const address = addressOf(replay.destination);
    const { publisher } = this.broker;
    const copy = copyFor(replay, this.protect(replay, replay.body ?? replay.original.body));
    // Only we can unpack a copy whose headers had to travel in the body.
    await (this.catalogue.get(replay.destination)
      ? publishCopy(publisher, address, copy)
      : publisher.publish(address, plainCopy(copy)));
  }

  /** What was encrypted stays so, edits too, wherever it is sent. */
  private protect({ original, destination }: Replay, body: Buffer): Buffer {
    const isSecret = isSealed(original.body) || this.catalogue.get(destination)?.settings.encrypted;
    return isSecret ? this.keyring.seal(body) : body;
  }
}

/** Always made from the original, so nothing builds up however often it is replayed. */
function copyFor(
  { original, number, destination, body, messageId }: Replay,
  sent: Buffer,
): Copyable {
  const { key, origin } = original;
  const properties = body ? relabelled(original.properties) : original.properties;
  return {
    id: messageId ?? original.messageId,
    body: sent,
    properties: { ...properties, headers: withoutFailureHeaders(properties.headers) },
    journey: {
      queue: destination,
      exchange: origin.exchange ?? '',
      routingKey: origin.routingKey ?? destination,
      attempts: [],
      replay: { key, number, digest: digestOf(sent) },
    },
  };
}

/** An edit is plain UTF-8, whatever the original was. */
function relabelled(properties: Properties): Properties {
  const { contentType, contentEncoding } = properties;
  return {
    ...properties,
    contentType: contentType?.replace(/(;\s*charset\s*=\s*)[^;]*/i, '$1utf-8'),
    contentEncoding: /^utf-?8$/i.test(contentEncoding ?? '') ? contentEncoding : undefined,
  };
}
