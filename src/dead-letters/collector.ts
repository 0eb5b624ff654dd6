import { RabbitSubscribe } from '@golevelup/nestjs-rabbitmq';
import { Injectable, UseInterceptors } from '@nestjs/common';
import { deadLetterKeyOf, fateOf, MOVED_FROM_HEADER } from '../broker/fate';
import type { Message } from '../broker/message';
import { carriedHeaders, carriedProperties } from '../broker/properties';
import { Settings } from '../config/settings';
import { Keyring } from '../content/keyring';
import { Database } from '../database/database';
import { allOrHold, type Batch, type Outcome } from '../delivery/batch';
import { Catalogue } from '../delivery/catalogue';
import { COLLECT_HANDLER, type QueuePlan } from '../delivery/queue-plan';
import { RetryInterceptor } from '../delivery/retry.interceptor';
import { Sender, type Draft } from '../delivery/sender';
import { toPlannedQueues } from '../delivery/subscription';
import { Tallies } from '../stats/tallies';
import { arrivalOf, type Arrival } from './arrival';
import { storeArrivals } from './store-arrivals';

/**
 * Takes what reaches a dead-letter queue, from us or from the broker. So this is the one place that
 * stores it in PostgreSQL, moves it to its queue's `deadLetterQueue`, or drops it as its publisher asked.
 */
@Injectable()
export class Collector {
  constructor(
    private readonly database: Database,
    private readonly settings: Settings,
    private readonly catalogue: Catalogue,
    private readonly sender: Sender,
    private readonly tallies: Tallies,
    private readonly keyring: Keyring,
  ) {}

  @RabbitSubscribe(toPlannedQueues(COLLECT_HANDLER))
  @UseInterceptors(RetryInterceptor)
  collect({ queue, messages }: Batch): Promise<Outcome[]> {
    return allOrHold(messages, async () => {
      const stored: Arrival[] = [];
      const moved = new Map<QueuePlan, Draft[]>();
      const counted: { name: string; statistic: 'dropped' | 'deadLettered' }[] = [];

      for (const message of messages) {
        const { arrival, source } = this.read(message, queue);
        const fate = source ? fateOf(message, arrival.reason, source.settings) : 'dead-letter';
        const next = fate === 'move' && this.catalogue.get(source?.settings.deadLetterQueue ?? '');
        if (next && !moved.has(next)) moved.set(next, []);
        if (next) moved.get(next)?.push(draftOf(arrival));
        else if (fate !== 'drop') stored.push(arrival);
        if (source)
          counted.push({
            name: source.name,
            statistic: fate === 'drop' ? 'dropped' : 'deadLettered',
          });
      }

      // What can be repeated harmlessly goes first.
      if (stored.length > 0) await storeArrivals(this.database, stored);
      for (const [next, drafts] of moved) await this.sender.send(next, drafts);
      for (const { name, statistic } of counted) this.tallies.of(name)[statistic]++;
    });
  }

  private read(message: Message, collectedFrom: string): { arrival: Arrival; source?: QueuePlan } {
    const origin = this.settings.config.collect.find(
      ({ queue }) => queue === collectedFrom,
    )?.origin;
    const arrival = arrivalOf(message, collectedFrom, origin);
    const source = this.catalogue.get(arrival.queue ?? '');
    if (!source) return { arrival };
    return {
      arrival: this.protect(arrival, source),
      source: source.errors.queue === collectedFrom ? source : undefined,
    };
  }

  /** What the broker or another tool has dead-lettered can still be in the clear. */
  private protect(arrival: Arrival, source: QueuePlan): Arrival {
    const clear = arrival.message;
    const message = this.catalogue.exitsOf(source).protect(clear);
    if (message.body === clear.body) return arrival;
    // Not from the sealed body, which differs each time, nor from the clear one, which could be guessed.
    const isKeyFixed = arrival.replay !== undefined || clear.journey.verdict?.key !== undefined;
    const key = isKeyFixed
      ? arrival.key
      : deadLetterKeyOf(source.name, { ...clear, body: this.keyring.digest(clear.body) });
    return { ...arrival, key, message };
  }
}

/** A move starts afresh: no attempts, and the deadline and delay of its new queue. */
function draftOf({ message: { id, body, properties }, queue, reason }: Arrival): Draft {
  const headers = {
    ...carriedHeaders(properties.headers),
    [MOVED_FROM_HEADER]: queue,
    'x-moved-because': reason,
  };
  return { id, body, properties: carriedProperties(properties, id, headers) };
}
