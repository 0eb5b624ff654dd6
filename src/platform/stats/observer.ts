import { Injectable } from '@nestjs/common';
import type { Message } from '../../message/message';

/** Kept as a time series. */
export const STATISTICS = [
  'sent',
  'received',
  'acked',
  'retried',
  'deadLettered',
  'dropped',
  'repeats',
  'bytes',
] as const;
export type Statistic = (typeof STATISTICS)[number];

/** `gaveUp` is counted where it is decided, and `deadLettered` where it is stored, whoever decided. */
export type Counts = Record<Statistic | 'held' | 'gaveUp', number>;
export type Settlement = Exclude<keyof Counts, 'sent' | 'bytes' | 'received'>;

/** The tries that have ended in a retry since the last delivery. */
export interface RetriesInRow {
  count: number;
  since: string;
}

type AttemptListener = (queue: string, milliseconds: number) => void;

/** Is told what happens to one queue's messages on this instance. */
export class QueueObserver {
  /** Since this instance started. */
  readonly counts = Object.fromEntries(
    [...STATISTICS, 'held', 'gaveUp'].map((name) => [name, 0]),
  ) as Counts;
  retriesInRow: RetriesInRow | undefined;

  constructor(
    private readonly queue: string,
    private readonly onAttempt: AttemptListener[] = [],
  ) {}

  /** What an AMQP client publishes can only be counted when the service first sees it. */
  sent({ body }: Pick<Message, 'body'>): void {
    this.counts.sent++;
    this.counts.bytes += body.length;
  }

  received(count = 1): void {
    this.counts.received += count;
  }

  /** One call of the target, which may have been for a batch. */
  attempted(milliseconds: number): void {
    for (const listener of this.onAttempt) listener(this.queue, milliseconds);
  }

  settled(how: Settlement, count = 1): void {
    this.counts[how] += count;
    if (how === 'acked') this.retriesInRow = undefined;
    else if (how === 'retried')
      (this.retriesInRow ??= { count: 0, since: new Date().toISOString() }).count += count;
  }
}

/** Every way of delivering reports here, and the statistics, the metrics and the log read from here. */
@Injectable()
export class Observer {
  readonly queues = new Map<string, QueueObserver>();
  readonly onAttempt: AttemptListener[] = [];

  of(queue: string): QueueObserver {
    const observer = this.queues.get(queue) ?? new QueueObserver(queue, this.onAttempt);
    this.queues.set(queue, observer);
    return observer;
  }
}
