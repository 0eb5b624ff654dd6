import { DEFAULT_RETRY, type QueuePlan } from '../catalogue/queue-plan';
import { afterAttempt } from '../message/attempts';
import { discreet, isSealed, type Keyring } from '../message/content/keyring';
import { EXPIRED, isExpired } from '../message/expiry';
import type { Attempt } from '../message/journey';
import type { Message } from '../message/message';
import type { Tally } from '../platform/stats/tallies';
import type { RetrySettings } from '../policy/backoff';
import { classify } from '../policy/classify';
import type { Standing } from '../policy/decide';
import type { DeadLetterReason, Failure, TargetFailure } from '../policy/failure';
import type { Result, Schedulable, Scheduler } from '../policy/hold/scheduler';
import type { Source, Taken } from './sources/source';
import { weightOf } from './weight';

export interface DeliveryContext {
  source: Source;
  scheduler: Scheduler<Delivery>;
  keyring: Keyring;
  tally: Tally;
  /** Absent where messages are only passed on as they are: parked, or collected. */
  queue: QueuePlan | undefined;
}

/** One message in hand, and the ways in which it can leave. */
export class Delivery implements Schedulable {
  /** How its latest turn ended. */
  result: Result | undefined;
  /** Its latest hold, if it has ever been held. */
  heldFor: TargetFailure | undefined;
  /** Who asked for it to become a dead letter if it is held again. */
  condemnedBy: string | undefined;
  private wasTried = false;

  constructor(
    private readonly taken: Taken,
    private readonly context: DeliveryContext,
  ) {}

  get message(): Message {
    return this.taken.message;
  }

  get id(): string {
    return this.message.id;
  }

  get weight(): number {
    return weightOf(this.message);
  }

  get source(): Source {
    return this.context.source;
  }

  get receivedAt(): number {
    return this.taken.receivedAt;
  }

  get isAbandoned(): boolean {
    return this.context.source.closed.aborted;
  }

  get isExpired(): boolean {
    return this.context.queue !== undefined && isExpired(this.message);
  }

  get wasRedelivered(): boolean {
    return this.taken.wasRedelivered;
  }

  get retrySettings(): RetrySettings {
    return this.context.queue?.retry ?? DEFAULT_RETRY;
  }

  /** Begins a turn. Gives what the handler is to see, or settles a message that it must not see. */
  open(): Message | undefined {
    const { message, context } = this;
    this.result = undefined;
    this.wasTried = true;
    if (this.isExpired) {
      this.expire();
      return undefined;
    }
    if (!context.queue || !isSealed(message.body)) return message;
    try {
      return { ...message, body: context.keyring.open(message.body) };
    } catch (error) {
      const failure = classify(error);
      if (failure.fault === 'target') this.hold(failure);
      else this.leaveAsDead('invalid', failure);
      return undefined;
    }
  }

  /** Takes the failure into evidence, and says where that leaves the message. */
  standingAfter(failure: Failure): Standing {
    const { journey } = this.message;
    if (failure.fault === 'target' && failure.mayBeMessage && !journey.convicted) {
      if (this.context.scheduler.accuse(this)) journey.convicted = true;
    }
    return { attempts: journey.attempts.length, convicted: journey.convicted === true };
  }

  ack(): void {
    this.result = 'delivered';
    this.context.tally.acked++;
    this.context.source.ack(this.taken);
  }

  retry(after: number, error: string): void {
    this.result = 'spent';
    this.context.tally.retried++;
    this.context.source.retry(this.taken, afterAttempt(this.message, this.record(error)), after);
  }

  deadLetter(reason: DeadLetterReason, error: string): void {
    this.leaveAsDead(reason, this.record(error));
  }

  /** Leaves it unacked, for the scheduler to try again. */
  hold(failure: TargetFailure): void {
    this.result = this.heldFor = failure;
    this.context.tally.held++;
    if (this.condemnedBy !== undefined) this.giveUp();
  }

  giveUp(): void {
    const why = this.heldFor?.error ?? 'not tried yet';
    this.deadLetter(
      'operator',
      `Given up on by ${this.condemnedBy ?? 'an operator'} while held: ${why}`,
    );
  }

  expire(): void {
    this.leaveAsDead('expired', { error: EXPIRED });
  }

  handBack(): void {
    this.context.source.handBack(this.taken, this.wasTried);
  }

  sendToTail(): void {
    const { journey } = this.message;
    journey.passedOver = this.heldFor ? 'failed' : (journey.passedOver ?? 'untried');
    this.context.source.sendToTail(this.taken);
  }

  private leaveAsDead(reason: DeadLetterReason, failure: Omit<Attempt, 'at'>): void {
    this.result = 'spent';
    this.context.tally.gaveUp++;
    this.context.source.deadLetter(this.taken, afterAttempt(this.message, failure, reason));
  }

  /** An error can quote the body, so it is as secret as the body is. */
  private record(error: string): Omit<Attempt, 'at'> {
    const { queue, keyring } = this.context;
    if (!queue?.settings.encrypted && !isSealed(this.message.body)) return { error };
    return {
      error: discreet(error),
      sealedError: keyring.canSeal ? keyring.sealText(error) : undefined,
    };
  }
}
