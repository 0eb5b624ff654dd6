import type { Channel, Message as Raw } from 'amqplib';
import type { Broker } from '../broker/broker';
import { Intake } from '../broker/intake';
import { addressOf } from '../broker/layout';
import { publishCopy, readMessage, type Message } from '../broker/message';
import type { Exits } from './exits';
import type { LanePlan } from './queue-plan';
import type { ReplayOutcomes } from './replay-outcomes';
import type { Settling } from './settling';
import type { Source, Taken } from './source';

interface Unacked extends Taken {
  raw: Raw;
}

interface Parts {
  broker: Broker;
  replays: ReplayOutcomes;
  settling: Settling;
  /** Absent on a dead-letter queue, whose messages have nowhere further to go. */
  exits: Exits | undefined;
}

/** A queue in the broker, on one channel. */
export class BrokerSource implements Source {
  readonly closed: AbortSignal;
  private readonly intake: Intake;
  private onTaken: (taken: Unacked) => void = () => undefined;

  constructor(
    private readonly plan: LanePlan,
    channel: Channel,
    readonly limitsReturns: boolean,
    private readonly parts: Parts,
  ) {
    const { name, role, limits } = plan;
    this.intake = new Intake(channel, name, limits.prefetch, limits.keepsOrder === true, (raw) => {
      this.onTaken({
        raw,
        message: readMessage(raw, name, role === 'collect'),
        wasRedelivered: raw.fields.redelivered,
      });
    });
    this.closed = this.intake.closed;
  }

  get unacked(): number {
    return this.intake.unacked;
  }

  start(onTaken: (taken: Taken) => void): Promise<void> {
    this.onTaken = onTaken;
    return this.intake.start();
  }

  stopTaking(): Promise<void> {
    return this.intake.stopTaking();
  }

  flush(): Promise<void> {
    return this.intake.deliverAcks();
  }

  close(reason?: unknown): Promise<void> {
    return this.intake.close(reason);
  }

  async ready(): Promise<number> {
    if (!this.intake.isFull) return 0;
    return (await this.parts.broker.topology.inspect(this.plan.name))?.ready ?? 0;
  }

  ack({ raw, message }: Unacked): void {
    // Being parked or collected is not the end of a replay.
    const replay = this.plan.role === 'target' && message.journey.replay;
    if (replay) this.ackAfter(raw, () => this.parts.replays.resolve(replay));
    else this.intake.ack(raw);
  }

  retry({ raw }: Unacked, copy: Message, wait: number): void {
    this.ackAfter(raw, async () => this.exits.toWaitQueue(copy, wait));
  }

  deadLetter({ raw }: Unacked, copy: Message): void {
    this.ackAfter(raw, async () => this.exits.toErrorExchange(copy));
  }

  requeue({ raw }: Unacked): void {
    this.intake.requeue(raw);
  }

  sendToTail({ raw, message }: Unacked): void {
    const { exits, broker, settling } = this.parts;
    const published =
      exits?.toOwnQueue(message) ??
      publishCopy(broker.publisher, addressOf(this.plan.name), message);
    settling.track(
      published.then(
        () => this.intake.ack(raw),
        () => this.intake.requeue(raw),
      ),
    );
  }

  private get exits(): Exits {
    if (!this.parts.exits) throw new Error(`${this.plan.name} neither retries nor dead-letters`);
    return this.parts.exits;
  }

  private ackAfter(raw: Raw, step: () => Promise<void>): void {
    this.parts.settling.persist(step, this.closed, () => this.intake.ack(raw));
  }
}
