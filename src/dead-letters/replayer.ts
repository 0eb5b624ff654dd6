import { Injectable } from '@nestjs/common';
import { Broker } from '../broker/broker';
import { addressOf } from '../broker/layout';
import { plainCopy, publishCopy, type Copyable } from '../broker/message';
import type { Properties } from '../broker/properties';
import { NotPublishedError } from '../broker/publisher';
import { within } from '../concurrency/time';
import { SECOND } from '../config/duration';
import { Chore } from '../database/chore';
import { Database, type Sql } from '../database/database';
import { Consumers } from '../delivery/consumers';
import { digestOf } from './arrival';
import { withoutFailureHeaders } from './failure-headers';
import {
  claimUnconfirmed,
  markReplays,
  recordConfirmed,
  recordRefused,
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
    private readonly consumers: Consumers,
  ) {
    super('Resending replays', SECOND, database);
  }

  /** Returns those that were still open. Publish them with `send` once the transaction is committed. */
  mark(sql: Sql, replays: Replay[], jobId?: string): Promise<Replay[]> {
    return markReplays(sql, replays, (queue) => this.consumers.of(queue) !== undefined, jobId);
  }

  /** Returns those that the broker refused, which are open again. */
  async send(replays: Replay[]): Promise<{ replay: Replay; why: string }[]> {
    const confirmed: Replay[] = [];
    const refused: { replay: Replay; why: string }[] = [];
    const sending = replays.map(async (replay) => {
      try {
        await this.publish(replay);
        confirmed.push(replay);
      } catch (error) {
        // After any other error it stays marked, and `step` comes back to it.
        if (error instanceof NotPublishedError)
          refused.push({ replay, why: `Not replayed: ${error.message}` });
      }
    });
    await within(CONFIRM_TIMEOUT, Promise.all(sending)).catch(() => undefined);
    if (confirmed.length > 0) await recordConfirmed(this.database, confirmed);
    if (refused.length > 0) await recordRefused(this.database, refused);
    return refused;
  }

  protected async step(): Promise<boolean> {
    if (this.broker.problem ?? this.broker.alarm) return false;
    const replays = await claimUnconfirmed(this.database, RESENT_AT_A_TIME);
    await this.send(replays);
    return replays.length > 0;
  }

  private publish(replay: Replay): Promise<void> {
    const address = addressOf(replay.destination);
    const { publisher } = this.broker;
    // Only our own consumer can unpack a copy whose headers had to travel in the body.
    return this.consumers.of(replay.destination)
      ? publishCopy(publisher, address, copyFor(replay))
      : publisher.publish(address, plainCopy(copyFor(replay)));
  }
}

/** Always made from the original, so nothing builds up however often it is replayed. */
function copyFor({ original, number, destination, body, messageId }: Replay): Copyable {
  const { key, origin } = original;
  const properties = body ? relabelled(original.properties) : original.properties;
  const sent = body ?? original.body;
  return {
    id: messageId ?? original.messageId,
    body: sent,
    properties: { ...properties, headers: withoutFailureHeaders(properties.headers ?? {}) },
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
function relabelled({ contentEncoding, contentType, ...rest }: Properties): Properties {
  return {
    ...rest,
    contentType: contentType?.replace(/(;\s*charset\s*=\s*)[^;]*/i, '$1utf-8'),
    contentEncoding: /^utf-?8$/i.test(contentEncoding ?? '') ? contentEncoding : undefined,
  };
}
