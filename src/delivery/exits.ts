import type { Broker } from '../broker/broker';
import { addressOf, waitQueue } from '../broker/layout';
import { publishCopy, type Message } from '../broker/message';
import { factsOf, unchangeableSettings } from '../broker/queue-facts';
import type { Ownership } from '../broker/topology';
import { Shared } from '../concurrency/shared';
import { SECOND } from '../config/duration';
import type { Keyring } from '../content/keyring';
import { brokerWaitsOf, type QueuePlan } from './queue-plan';

/**
 * Someone else's queue on the error exchange would make a publish look routed with ours gone. So
 * a destination is declared again before use, at most this often.
 */
const DECLARATION_LIFE = SECOND;

/** The places in the broker that one queue's messages can be sent to. */
export class Exits {
  private readonly errorRoute: Shared<void>;
  private readonly waitQueues = new Map<number, Shared<Ownership>>();

  constructor(
    readonly plan: QueuePlan,
    private readonly broker: Broker,
    private readonly keyring: Keyring,
  ) {
    const { topology } = broker;
    this.errorRoute = new Shared(() => topology.ensureErrorRoute(plan.errors), DECLARATION_LIFE);
    for (const wait of brokerWaitsOf(plan)) {
      this.waitQueues.set(
        wait,
        new Shared(() => topology.ensureQueue(waitQueue(plan.name, wait)), DECLARATION_LIFE),
      );
    }
  }

  /** Throws if the queue cannot be used. Trouble with the rest is left for a message to meet. */
  async declare(): Promise<Ownership> {
    const { topology } = this.broker;
    const { name, declaration } = this.plan;
    const ownership = await topology.ensureQueue(declaration);
    const facts = ownership === 'foreign' && (await factsOf(topology, name));
    const conflict = facts && unchangeableSettings(facts, declaration);
    if (conflict) throw new Error(conflict);
    for (const exit of [this.errorRoute, ...this.waitQueues.values()])
      await exit.get().catch(() => undefined);
    return ownership;
  }

  /** Its dead-letter queue may be gone, so the route is declared again before the next use. */
  distrustErrorRoute(): void {
    this.errorRoute.expire();
  }

  /** As it may be stored: encrypted, if its queue is. */
  protect(message: Message): Message {
    return this.plan.settings.encrypted
      ? { ...message, body: this.keyring.seal(message.body) }
      : message;
  }

  async toWaitQueue(message: Message, wait: number): Promise<void> {
    await this.waitQueues.get(wait)?.get();
    await publishCopy(
      this.broker.publisher,
      addressOf(waitQueue(this.plan.name, wait).name),
      this.protect(message),
    );
  }

  async toErrorExchange(message: Message): Promise<void> {
    await this.errorRoute.get();
    await publishCopy(this.broker.publisher, this.plan.errors, this.protect(message));
  }

  async toOwnQueue(message: Message): Promise<void> {
    await publishCopy(this.broker.publisher, addressOf(this.plan.name), this.protect(message));
  }
}
