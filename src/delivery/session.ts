import type { Channel } from 'amqplib';
import { Intake } from '../broker/intake';
import { readMessage } from '../broker/message';
import type { Ownership, Topology } from '../broker/topology';
import { untilAborted, within } from '../concurrency/time';
import { SECOND } from '../config/duration';
import type { Config } from '../config/schema';
import type { Scheduler } from '../policy/scheduler';
import type { Pipeline } from './batch';
import { Delivery, type DeliveryContext } from './delivery';
import { Dispatcher } from './dispatcher';
import type { Exits } from './exits';
import { HoldUpkeep } from './hold-upkeep';
import type { QueuePlan } from './queue-plan';

const UPKEEP_INTERVAL = 100;

/** What outlives a channel: the hold and its evidence carry over to the next one. */
export interface Lane {
  plan: QueuePlan;
  pipeline: Pipeline;
  scheduler: Scheduler<Delivery>;
  exits: Exits;
  topology: Topology;
  config: Config;
  /** Wakes the current session. An abandoned turn frees its slot after its own session has ended. */
  wake: () => void;
}

/** Consuming one queue on one channel. */
export class Session {
  private readonly intake: Intake;
  private readonly dispatcher: Dispatcher;
  private readonly upkeep: HoldUpkeep;

  constructor(
    private readonly lane: Lane,
    channel: Channel,
    ownership: Ownership,
  ) {
    const { plan, scheduler, exits } = lane;
    const isDeadLetterQueue = !plan.errors;
    this.intake = new Intake(channel, plan.name, plan.limits.prefetch, (raw) => {
      const message = readMessage(raw, plan.name, isDeadLetterQueue);
      this.dispatcher.add(new Delivery(message, raw, context));
    });
    const context: DeliveryContext = { intake: this.intake, exits, scheduler, retry: plan.retry };
    this.upkeep = new HoldUpkeep(plan.name, ownership, scheduler, lane.topology);
    this.dispatcher = new Dispatcher(
      plan.name,
      scheduler,
      lane.pipeline,
      this.intake.closed,
      (turn) => {
        if (turn.kind === 'probe') void this.upkeep.lookFurther(this.unacked);
        lane.wake();
      },
    );
  }

  get unacked(): number {
    return this.intake.unacked;
  }

  /** True also for the moment in which renewed messages are on their way back. */
  get hasMessages(): boolean {
    return this.unacked > 0 || Date.now() - this.upkeep.lastRenewalAt < SECOND;
  }

  /** The messages in hand that the target has failed. */
  get held(): Delivery[] {
    return [...this.dispatcher.inFlight, ...this.lane.scheduler.waiting].filter(
      ({ heldFor }) => heldFor,
    );
  }

  wake(): void {
    this.dispatcher.wake();
  }

  /** Resolves after a drain, once `stop` has fired. Throws if the channel is lost first. */
  async run(stop: AbortSignal, onConsuming: () => void): Promise<void> {
    const { closed } = this.intake;
    const { scheduler, config } = this.lane;
    const timer = setInterval(() => this.upkeep.renew(config.renewHoldAfter), UPKEEP_INTERVAL);
    try {
      if (stop.aborted) return;
      await this.intake.start();
      onConsuming();
      await untilAborted(stop, closed);
      closed.throwIfAborted();
      await within(config.shutdownTimeout, this.drain()).catch(() => undefined);
      await within(SECOND / 2, this.intake.deliverAcks()).catch(() => undefined);
    } finally {
      clearInterval(timer);
      await this.intake.close();
      // The broker delivers all of these again.
      scheduler.remove(() => true);
      void this.dispatcher.stop();
    }
  }

  private async drain(): Promise<void> {
    await Promise.all([this.dispatcher.stop(), this.intake.stopTaking()]);
    this.upkeep.saveIds();
    await this.lane.exits.idle();
  }
}
