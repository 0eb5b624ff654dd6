import { redact } from '../logging/redact';
import type { TargetFailure } from '../policy/failure';
import type { Scheduler, Turn } from '../policy/scheduler';
import type { Pipeline } from './batch';
import type { Delivery } from './delivery';

/** Runs the turns that the scheduler hands out, for as long as one source lives. */
export class Dispatcher {
  private readonly running = new Map<Turn<Delivery>, Promise<void>>();
  private woken = false;
  private stopped = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly queue: string,
    private readonly scheduler: Scheduler<Delivery>,
    private readonly pipeline: Pipeline,
    private readonly closed: AbortSignal,
    private readonly afterTurn: (turn: Turn<Delivery>) => void,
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

  /** Starts nothing more, and resolves when what is running has ended. */
  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.timer);
    await Promise.all(this.running.values());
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
    if (this.stopped || this.closed.aborted) return;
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
    let bypass: unknown;
    try {
      await (messages.length > 0 &&
        this.pipeline({ queue: this.queue, messages, abandoned: this.closed }, deliveries));
    } catch (error) {
      bypass = error;
    }
    this.running.delete(turn);
    this.scheduler.finish(
      turn,
      (delivery) => (this.closed.aborted ? 'abandoned' : (delivery.result ?? unsettled(bypass))),
      Date.now(),
    );
    this.afterTurn(turn);
  }
}

/** Some other interceptor threw or answered by itself. That is no reason to ack or to give up. */
function unsettled(error: unknown): TargetFailure {
  const how = error === undefined ? 'returned' : `threw ${redact(error)}`;
  const summary = `Another interceptor ${how} before RetryInterceptor could settle the message`;
  return { fault: 'target', error: summary, summary, mayBeMessage: false };
}
