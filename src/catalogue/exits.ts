import { SECOND } from '../common/duration';
import type { Keyring } from '../message/content/keyring';
import type { Message } from '../message/message';
import { parkRetries } from '../parked/insert';
import type { Broker } from '../platform/broker/broker';
import { NotPublishedError } from '../platform/broker/publisher';
import { factsOf, unchangeableSettings } from '../platform/broker/queue-facts';
import {
  queueTypeOf,
  refuseStream,
  afterReturnsOn,
  type AfterReturns,
} from '../platform/broker/queue-type';
import { Coalescer } from '../platform/concurrency/coalescer';
import { Shared } from '../platform/concurrency/shared';
import type { Database } from '../platform/database/database';
import type { QueuePlan } from './queue-plan';

/** Anyone can delete a binding, so it is declared again before use, at most this often. */
const DECLARATION_LIFE = SECOND;

/** The places that one queue's messages can be sent to. */
export class Exits {
  readonly errorRoute: Shared<void>;
  private readonly parking = new Coalescer(
    async (retries: { message: Message; wait: number }[]) => {
      await parkRetries(this.database, this.plan.name, retries);
      return retries.map(() => undefined);
    },
    { size: 1000, concurrency: 1 },
  );

  constructor(
    readonly plan: QueuePlan,
    private readonly broker: Broker,
    private readonly database: Database,
    private readonly keyring: Keyring,
  ) {
    this.errorRoute = new Shared(
      () => broker.topology.ensureErrorRoute(plan.errors),
      DECLARATION_LIFE,
    );
  }

  /** Throws if the queue cannot be used. Trouble with its error route is left for a message to meet. */
  async declare(): Promise<AfterReturns> {
    const { topology } = this.broker;
    const { name, declaration } = this.plan;
    const isOurs = (await topology.ensureQueue(declaration)) === 'ours';
    const isOurQuorum = isOurs && 'x-queue-type' in declaration.arguments;
    const type = isOurQuorum ? 'quorum' : await queueTypeOf(topology, name);
    refuseStream(name, type);
    const facts = !isOurs && (await factsOf(topology, name));
    const conflict = facts && unchangeableSettings(facts, declaration);
    if (conflict) throw new Error(conflict);
    await this.errorRoute.get().catch(() => undefined);
    return isOurQuorum ? 'dead-letters' : afterReturnsOn(type);
  }

  /** As it may be stored: encrypted, if its queue is. */
  protect(message: Message): Message {
    return this.plan.settings.encrypted
      ? { ...message, body: this.keyring.seal(message.body) }
      : message;
  }

  /** Keeps it in PostgreSQL, from where it goes to the target after `wait`. */
  async park(message: Message, wait: number): Promise<void> {
    await this.parking.add({ message: this.protect(message), wait });
  }

  /** Under the key that it came with, as an AMQP consumer may take it or the broker dead-letter it. */
  async toOwnQueue(message: Message): Promise<void> {
    const { name } = this.plan;
    const { exchange, routingKey } = message.journey;
    const key = exchange ? routingKey : name;
    await this.broker.keyedPublisher.publishCopy(name, key, this.protect(message));
  }

  /** For a message that has just left its queue. If that has filled up since, it is parked instead. */
  async toTail(message: Message): Promise<void> {
    try {
      await this.toOwnQueue(message);
    } catch (error) {
      if (!(error instanceof NotPublishedError)) throw error;
      await this.park(message, 0);
    }
  }
}
