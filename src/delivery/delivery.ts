import type { Message as Raw } from 'amqplib';
import type { Intake } from '../broker/intake';
import type { Journey } from '../broker/journey';
import type { Message } from '../broker/message';
import { encodingOf } from '../content/encoding';
import type { RetrySettings } from '../policy/backoff';
import type { Standing } from '../policy/decide';
import type { DeadLetterReason, Failure, TargetFailure } from '../policy/failure';
import type { Result, Schedulable, Scheduler } from '../policy/scheduler';
import type { Exits } from './exits';

/** The most that deflate can shrink its input by. */
const MAX_COMPRESSION_RATIO = 1032;

export interface DeliveryContext {
  intake: Intake;
  exits: Exits;
  scheduler: Scheduler<Delivery>;
  retry: RetrySettings;
}

/** One unacked message, and the ways it can stop being one. Each acks last. */
export class Delivery implements Schedulable {
  readonly receivedAt = Date.now();
  /** How its latest turn ended. */
  result: Result | undefined;
  /** Its latest hold, if it has ever been held. */
  heldFor: TargetFailure | undefined;
  /** Who asked for it to become a dead letter if it is held again. */
  condemnedBy: string | undefined;

  constructor(
    readonly message: Message,
    private readonly raw: Raw,
    private readonly context: DeliveryContext,
  ) {}

  get id(): string {
    return this.message.id;
  }

  get weight(): number {
    const { body, properties } = this.message;
    const isCompressed = properties.contentEncoding && encodingOf(properties).compression;
    return body.length * (isCompressed ? MAX_COMPRESSION_RATIO : 1);
  }

  get isAbandoned(): boolean {
    return this.context.intake.closed.aborted;
  }

  get wasRedelivered(): boolean {
    return this.raw.fields.redelivered;
  }

  get retrySettings(): RetrySettings {
    return this.context.retry;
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
    const { exits, intake } = this.context;
    const { replay } = this.message.journey;
    exits.tally.delivered++;
    if (replay) this.ackAfter(() => exits.resolveReplay(replay));
    else intake.ack(this.raw);
  }

  retry(after: number, error: string): void {
    this.result = 'spent';
    const { exits } = this.context;
    const copy = this.copyAfterAttempt(error);
    exits.tally.retried++;
    this.ackAfter(() => exits.toWaitQueue(copy, after));
  }

  deadLetter(reason: DeadLetterReason, error: string): void {
    this.result = 'spent';
    const { exits } = this.context;
    const copy = this.copyAfterAttempt(error, { reason, at: new Date().toISOString() });
    exits.tally.deadLettered++;
    this.ackAfter(() => exits.toErrorExchange(copy));
  }

  /** Leaves it unacked, for the scheduler to try again. */
  hold(failure: TargetFailure): void {
    this.result = this.heldFor = failure;
    this.context.exits.tally.held++;
    if (this.condemnedBy !== undefined) this.giveUp();
  }

  giveUp(): void {
    const why = this.heldFor?.error ?? 'not tried yet';
    this.deadLetter(
      'operator',
      `Given up on by ${this.condemnedBy ?? 'an operator'} while held: ${why}`,
    );
  }

  /** Hands it back to the broker, which keeps its place and counts a delivery. */
  requeue(): void {
    this.context.intake.requeue(this.raw);
  }

  /** Replaces it with a copy at the tail, which keeps its id and has no deliveries counted. */
  sendToTail(): void {
    const copy = { ...this.message, journey: { ...this.message.journey, passedOver: true } };
    const { exits, intake } = this.context;
    exits.track(
      exits.toOwnQueue(copy).then(
        () => intake.ack(this.raw),
        () => intake.requeue(this.raw),
      ),
    );
  }

  private copyAfterAttempt(error: string, verdict?: Journey['verdict']): Message {
    const { passedOver, attempts, ...journey } = this.message.journey;
    const attempt = { at: new Date().toISOString(), error };
    return { ...this.message, journey: { ...journey, attempts: [...attempts, attempt], verdict } };
  }

  private ackAfter(step: () => Promise<void>): void {
    const { exits, intake } = this.context;
    exits.persist(step, intake.closed, () => intake.ack(this.raw));
  }
}
