import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import type { Message as Raw } from 'amqplib';
import { Catalogue } from '../../catalogue/catalogue';
import type { QueuePlan } from '../../catalogue/queue-plan';
import { SECOND } from '../../common/duration';
import { afterAttempt } from '../../message/attempts';
import { Keyring } from '../../message/content/keyring';
import { EXPIRED, isExpired, setDeadline } from '../../message/expiry';
import { groupOf } from '../../message/group';
import { readMessage, type Message } from '../../message/message';
import { carriedHeaders } from '../../message/properties';
import { viewOfProperties } from '../../message/properties-view';
import { claimHeads } from '../../parked/claim';
import { insertParked } from '../../parked/insert';
import { MAX_BYTES_TAKEN, type Parked } from '../../parked/rows';
import { returnParked, type Return } from '../../parked/settle';
import { Broker } from '../../platform/broker/broker';
import { ackPulled, pull } from '../../platform/broker/pull';
import { onTimeoutOrCancel, pause } from '../../platform/concurrency/time';
import { Database } from '../../platform/database/database';
import { countSent, Tallies } from '../../platform/stats/tallies';
import { BadMessageError } from '../../policy/errors';
import type { Received, ReceiveRequest } from '../api';
import { lockText } from './locks';
import { WaitingLine } from './waiting-line';

/** A FIFO message that was just sent is still on its way from the broker into its group. */
const MIN_FIFO_WAIT = 100;
const MISSING_KEY_WAIT = 2 * SECOND;

interface Locking {
  lock: string;
  milliseconds: number;
}

/** Hands messages to REST receivers. The lock is a row, so it outlasts any instance and channel. */
@Injectable()
export class Receiver {
  constructor(
    private readonly broker: Broker,
    private readonly database: Database,
    private readonly catalogue: Catalogue,
    private readonly line: WaitingLine,
    private readonly keyring: Keyring,
    private readonly tallies: Tallies,
  ) {}

  async receive(
    queue: QueuePlan,
    { max, wait, ackTimeout }: ReceiveRequest,
    cancelled: AbortSignal,
  ): Promise<Received[]> {
    const { name, settings } = queue;
    const locking = { lock: randomUUID(), milliseconds: ackTimeout ?? settings.ackTimeout };
    const deadline = Date.now() + Math.max(wait, settings.fifo ? MIN_FIFO_WAIT : 0);
    this.database.assertOpen();

    for (let isLast = false; !isLast && !cancelled.aborted;) {
      const left = deadline - Date.now();
      isLast = left <= 0;
      let parked: Parked[] = [];
      if (this.catalogue.records.knownPause(name))
        await pause(Math.min(left, SECOND / 4), cancelled);
      else if (settings.fifo) parked = await this.fromGroups(name, max, locking, left, cancelled);
      else parked = await this.fromBroker(queue, max, locking, left, cancelled);

      const received = await this.open(queue, parked, locking.lock, cancelled);
      this.tallies.of(name).received += received.length;
      if (received.length > 0) return received;
    }
    return [];
  }

  private async fromGroups(
    queue: string,
    max: number,
    { lock, milliseconds }: Locking,
    wait: number,
    cancelled: AbortSignal,
  ): Promise<Parked[]> {
    const look = async (): Promise<Parked[]> =>
      this.catalogue.records.knownPause(queue)
        ? []
        : claimHeads(this.database, queue, max, lock, milliseconds);
    if (wait <= 0) return look();
    const over = new AbortController();
    const limit = onTimeoutOrCancel(wait, cancelled, () => over.abort());
    try {
      return await this.line.wait(queue, look, over.signal);
    } finally {
      limit.clear();
    }
  }

  private async fromBroker(
    queue: QueuePlan,
    max: number,
    locking: Locking,
    wait: number,
    cancelled: AbortSignal,
  ): Promise<Parked[]> {
    const exits = this.catalogue.exitsOf(queue);
    // Before anything is taken, since handing it back would count as a delivery.
    if (queue.settings.encrypted) this.keyring.seal(Buffer.alloc(0));

    const outcome = await this.broker.receiving.run(async (channel) => {
      const raws = await pull(channel, queue.name, {
        max,
        wait,
        cancelled,
        maxBytes: MAX_BYTES_TAKEN,
        onTooMuch: (raw) => {
          const copying = exits.toTail(this.read(raw, queue));
          void this.broker.receiving.connection.pauseReading(copying);
          return copying;
        },
      });
      const messages = raws.map((raw) => exits.protect(this.read(raw, queue)));
      try {
        const parked = await insertParked(this.database, queue.name, messages, {
          as: 'locked',
          ...locking,
        });
        await ackPulled(channel, raws);
        return parked;
      } catch (error) {
        // The database's outage must not use up their deliveries, so copies take their places.
        await Promise.all(messages.map((message) => exits.toOwnQueue(message)));
        await ackPulled(channel, raws);
        return error as Error;
      }
    });
    // Thrown only now, as an error would close the channel ahead of its acks.
    if (!Array.isArray(outcome)) throw outcome;
    return outcome;
  }

  private read(raw: Raw, { name, settings }: QueuePlan): Message {
    const message = readMessage(raw, name);
    setDeadline(message, settings);
    if (message.isNew) countSent(this.tallies.of(name), message.body);
    return message;
  }

  /** What cannot be handed over goes back, with no delivery counted. */
  private async open(
    { name }: QueuePlan,
    parked: Parked[],
    lock: string,
    cancelled: AbortSignal,
  ): Promise<Received[]> {
    const received: Received[] = [];
    const returns: Return[] = [];
    // A long poll may have begun before the pause.
    const isUnwanted = cancelled.aborted || this.catalogue.records.knownPause(name) === true;
    let missingKey: unknown;
    let bytes = 0;
    for (const { id, message } of parked) {
      const giveBack = (copy: Message, wait = 0): void =>
        void returns.push({ id, lock, message: copy, wait });
      try {
        if (isUnwanted || bytes >= MAX_BYTES_TAKEN) giveBack(message);
        else if (isExpired(message)) giveBack(afterAttempt(message, { error: EXPIRED }, 'expired'));
        else
          received.push(viewOf(message, this.keyring.open(message.body), lockText({ id, lock })));
      } catch (error) {
        if (error instanceof BadMessageError) {
          giveBack(afterAttempt(message, { error: error.message }, 'invalid'));
        } else {
          giveBack(message, MISSING_KEY_WAIT);
          missingKey = error;
        }
      }
      bytes += message.body.length;
    }
    await returnParked(this.database, name, returns);
    if (received.length === 0 && missingKey instanceof Error) throw missingKey;
    return received;
  }
}

function viewOf(message: Message, body: Buffer, lock: string): Received {
  const { contentType, contentEncoding } = message.properties;
  const { headers, typedHeaders } = viewOfProperties({
    ...message.properties,
    headers: carriedHeaders(message.properties.headers),
  });
  const encoding = isUtf8(body) ? 'utf8' : 'base64';
  return {
    id: message.id,
    body: body.toString(encoding),
    encoding,
    contentType,
    contentEncoding,
    groupId: groupOf(message) || undefined,
    headers,
    typedHeaders,
    lock,
    deliveries: message.journey.attempts.length + 1,
  };
}
