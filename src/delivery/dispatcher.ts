import { redact } from '../platform/logging/redact';
import type { TargetFailure } from '../policy/failure';
import type { Scheduler, Turn } from '../policy/hold/scheduler';
import type { Pipeline } from './batch';
import type { Delivery } from './delivery';
import type { Source } from './sources/source';

/** Runs the turns that the scheduler hands out. A queue's sources share one, and so its concurrency. */
export class Dispatcher {
  /** Each is called when a turn has ended, before the next one starts. */
  readonly afterTurn = new Set<(turn: Turn<Delivery>) => void>();
  private readonly running = new Map<Turn<Delivery>, Promise<void>>();
  private woken = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly queue: string,
    private readonly scheduler: Scheduler<Delivery>,
    private readonly pipeline: Pipeline,
  ) {}

  get inFlight(): Delivery[] {
    return [...this.running.keys()].flatMap(({ items }) => items);
  }

  add(delivery: Delivery): void {
    const { convicted, passedOver } = delivery.message.journey;
    if (convicted) this.scheduler.addConvicted(delivery);
    else if (passedOver) this.scheduler.addPassedOver(delivery, passedOver === 'failed');
    else this.scheduler.add(delivery);
    this.wake();
  }

  /** Resolves when the turns that have messages of this source have ended. */
  async finishing(source: Source): Promise<void> {
    for (const [{ items }, turn] of [...this.running])
      if (items.some((delivery) => delivery.source === source)) await turn;
  }

  /** A batch is whatever has arrived once the socket has been read. */
  wake(): void {
    if (this.woken) return;
    this.woken = true;
    setImmediate(this.onWoken);
  }

  private readonly onWoken = (): void => {
    this.woken = false;
    this.dispatch();
  };

  private dispatch(): void {
    clearTimeout(this.timer);
    const now = Date.now();
    for (let turn; (turn = this.scheduler.next(now));) this.running.set(turn, this.run(turn));
    const { wakeAt } = this.scheduler;
    if (wakeAt < Infinity) this.timer = setTimeout(() => this.dispatch(), wakeAt - now);
  }

  private async run(turn: Turn<Delivery>): Promise<void> {
    const messages = turn.items
      .map((delivery) => delivery.open())
      .filter((message) => message !== undefined);
    const deliveries = turn.items.filter(({ result }) => result === undefined);
    const abandoned = deliveries[0]?.source.closed;
    let bypass: unknown;
    try {
      await (abandoned && this.pipeline({ queue: this.queue, messages, abandoned }, deliveries));
    } catch (error) {
      bypass = error;
    }
    this.running.delete(turn);
    this.scheduler.finish(
      turn,
      (delivery) => (delivery.isAbandoned ? 'abandoned' : (delivery.result ?? unsettled(bypass))),
      Date.now(),
    );
    for (const listener of this.afterTurn) listener(turn);
    this.wake();
  }
}

/** Some other interceptor threw or answered by itself. That is no reason to ack or to give up. */
function unsettled(error: unknown): TargetFailure {
  const how = error === undefined ? 'returned' : `threw ${redact(error)}`;
  const summary = `Another interceptor ${how} before RetryInterceptor could settle the message`;
  return { fault: 'target', error: summary, summary, mayBeMessage: false };
}
