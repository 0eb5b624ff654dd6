import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { Exits } from '../catalogue/exits';
import { SECOND } from '../common/duration';
import { isSealed, Keyring } from '../message/content/keyring';
import { deadLetterKeyOf, deadLetterActionOf } from '../message/dead-letter';
import type { Message } from '../message/message';
import { Broker } from '../platform/broker/broker';
import { publishCopy } from '../platform/broker/publish-copy';
import { NotPublishedError } from '../platform/broker/publisher';
import { Coalescer } from '../platform/concurrency/coalescer';
import { within } from '../platform/concurrency/time';
import { TargetDownError } from '../policy/errors';
import { MAX_BATCH_WEIGHT } from '../policy/hold/scheduler';
import { asHold, type Outcome } from './batch';
import { Spool } from './spool';
import { weightOf } from './weight';

/** After this long, dead letters stop waiting for a PostgreSQL that is locked or frozen. */
const STORE_TIMEOUT = 2 * SECOND;

export interface DeadMessage {
  message: Message;
  /** The dead-letter queue that it came from, or that belongs to the queue that it failed on. */
  deadLetterQueue: string;
}

/** Stores dead letters, moves them to their queue's `deadLetterQueue`, or drops those that opt out. */
export abstract class DeadLetterKeeper {
  abstract keep(dead: DeadMessage[]): Promise<Outcome[]>;
}

/**
 * Takes a message that its queue has given up on. It goes straight to PostgreSQL, since any queue in
 * the broker may be under a policy that drops it. Then the error exchange is sent a notice of it.
 */
@Injectable()
export class DeadLettering {
  private readonly storing = new Coalescer((dead: DeadMessage[]) => this.storeAll(dead), {
    size: 1000,
    concurrency: 2,
    weight: { of: ({ message }) => weightOf(message), max: MAX_BATCH_WEIGHT },
  });
  private readonly spools = new Map<string, Spool>();
  /** Those that only lack their notice. A move must not be repeated when the notice is. */
  private readonly unannounced = new LRUCache<string, true>({ max: 20_000 });
  private overdue: { error: unknown } | undefined;

  constructor(
    private readonly keeper: DeadLetterKeeper,
    private readonly broker: Broker,
    private readonly keyring: Keyring,
  ) {}

  /** Resolves when the message may be acked or deleted. After an error, call it again. */
  async send(exits: Exits, message: Message): Promise<void> {
    const { name, settings } = exits.plan;
    const { verdict, replay } = message.journey;
    if (!verdict) throw new Error('Only a message with a verdict can become a dead letter');
    // Not from the sealed body, which differs each time, nor from the clear one, which could be guessed.
    if (settings.encrypted && !replay && !isSealed(message.body))
      verdict.key ??= deadLetterKeyOf(name, {
        ...message,
        body: this.keyring.digest(message.body),
      });

    const stored = exits.protect(message);
    const mark = `${name} ${message.id} ${verdict.at}`;
    if (!this.unannounced.delete(mark)) {
      if (deadLetterActionOf(message, verdict.reason, settings) === 'dead-letter')
        await this.store(exits, stored);
      else await this.moveOrDrop(exits, stored);
    }
    const journey = { ...stored.journey, verdict: { ...verdict, isNotice: true } };
    await this.announce(exits, { ...stored, journey }).catch((error: unknown) => {
      this.unannounced.set(mark, true);
      throw error;
    });
  }

  private async store(exits: Exits, message: Message): Promise<void> {
    const deadLetterQueue = exits.plan.errors.queue;
    const failure = await this.storing.add({ message, deadLetterQueue });
    if (!failure) return;
    const spool = this.spools.get(deadLetterQueue) ?? new Spool(this.broker, deadLetterQueue);
    this.spools.set(deadLetterQueue, spool);
    if (!(await spool.add(message))) throw failure;
  }

  private async storeAll(dead: DeadMessage[]): Promise<Outcome[]> {
    const failAll = (error: unknown): Outcome[] => {
      const failure = new TargetDownError(
        `Dead letters cannot be stored: ${asHold(error).message}`,
      );
      return dead.map(() => failure);
    };
    // More statements would only wait beside the first, and use up the pool.
    if (this.overdue) return failAll(this.overdue.error);
    const keeping = this.keeper.keep(dead);
    return within(STORE_TIMEOUT, keeping).catch((error: unknown) => {
      const forget = (): void => (this.overdue = undefined);
      this.overdue = { error };
      keeping.then(forget, forget);
      return failAll(error);
    });
  }

  private async moveOrDrop({ plan }: Exits, message: Message): Promise<void> {
    const [failure] = await this.keeper.keep([{ message, deadLetterQueue: plan.errors.queue }]);
    if (failure) throw failure;
  }

  /** For other tools that listen to the error exchange. One whose queue is full goes without. */
  private async announce({ plan, errorRoute }: Exits, notice: Message): Promise<void> {
    await errorRoute.get();
    await publishCopy(this.broker.publisher, plan.errors, notice).catch((error: unknown) => {
      if (!(error instanceof NotPublishedError && error.kind === 'full')) throw error;
    });
  }
}
