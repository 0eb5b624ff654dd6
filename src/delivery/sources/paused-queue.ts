import type { Exits } from '../../catalogue/exits';
import { SECOND } from '../../common/duration';
import { setDeadline } from '../../message/expiry';
import { readMessage } from '../../message/message';
import type { Broker } from '../../platform/broker/broker';
import { limitOf } from '../../platform/broker/management/queue-setup';
import { ackPulled } from '../../platform/broker/pull';
import { countSent, type Tally } from '../../platform/stats/tallies';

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
    private readonly exits: Exits,
    private readonly broker: Broker,
    private readonly tally: Tally,
  ) {}

  /** Call it every few seconds. */
  async keepAlive(isQuorum: boolean): Promise<void> {
    const { plan } = this.exits;
    const { broker } = this;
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
      if (message.isNew && !raw.fields.redelivered) countSent(this.tally, message.body);
      this.hasFailed = true;
      await this.exits.toTail(message);
      this.hasFailed = false;
      await ackPulled(channel, [raw]);
    });
  }

  resumed(): void {
    this.usedAt = undefined;
    this.hasFailed = false;
  }
}
