import type { QueuePlan } from '../../catalogue/queue-plan';
import type { Sender } from '../../catalogue/sender';
import { SECOND } from '../../common/duration';
import { setDeadline } from '../../message/expiry';
import { readMessage } from '../../message/message';
import type { Broker } from '../../platform/broker/broker';
import { limitOf } from '../../platform/broker/management/queue-setup';
import { ackPulled } from '../../platform/broker/pull';
import type { QueueObserver } from '../../platform/stats/observer';

const USE_EVERY = 2 * SECOND;

/**
 * A paused queue has no consumer, and a policy with `expires` deletes such a queue with its messages.
 * Declaring it again keeps a classic queue alive. A quorum queue only counts a `get` as use, so one
 * message is moved from its head to its tail now and then.
 */
export class PausedQueue {
  private usedAt: number | undefined;
  /** After a failure the message has spent a delivery, and no more are risked in this pause. */
  private hasFailed = false;

  constructor(
    private readonly plan: QueuePlan,
    private readonly broker: Broker,
    private readonly sender: Sender,
    private readonly observer: QueueObserver,
  ) {}

  /** Call it every few seconds. */
  async keepAlive(isQuorum: boolean): Promise<void> {
    const { plan, broker } = this;
    this.usedAt ??= Date.now();
    if (!isQuorum || this.hasFailed || broker.obstacle) return;
    if (Date.now() - this.usedAt < USE_EVERY) return;
    const setup = await broker.management.setupOf(plan.name);
    if (setup && limitOf(setup, 'expires') === Infinity) return;
    this.usedAt = Date.now();
    await broker.receiving.run(async (channel) => {
      const raw = await channel.get(plan.name);
      if (!raw) return;
      const message = readMessage(raw, plan.name);
      setDeadline(message, plan.settings);
      if (message.isNew && !raw.fields.redelivered) this.observer.sent(message);
      this.hasFailed = true;
      await this.sender.putBack(plan, message);
      this.hasFailed = false;
      await ackPulled(channel, [raw]);
    });
  }

  resumed(): void {
    this.usedAt = undefined;
    this.hasFailed = false;
  }
}
