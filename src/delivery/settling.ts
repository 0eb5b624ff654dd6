import { pause } from '../concurrency/time';
import { SECOND } from '../config/duration';
import { Trouble } from '../logging/trouble';

const AGAIN_AFTER = SECOND / 2;

/** The steps that stand between a decision and its ack. The target is not called again for them. */
export class Settling {
  private readonly pending = new Set<Promise<unknown>>();
  private readonly trouble: Trouble;
  private stuck = 0;

  constructor(queue: string) {
    this.trouble = new Trouble(`${queue} cannot settle messages`);
  }

  /** Why messages whose fate is decided are still unacked, if any are. */
  get problem(): string | undefined {
    return this.trouble.current;
  }

  /** Repeats a step until it succeeds or the source closes. */
  persist(step: () => Promise<unknown>, closed: AbortSignal, onDone: () => void): void {
    this.track(
      step().then(onDone, (error: unknown) =>
        this.keepTrying(error, () => step().then(onDone), closed),
      ),
    );
  }

  track(work: Promise<unknown>): void {
    this.pending.add(work);
    void work.finally(() => this.pending.delete(work));
  }

  async idle(): Promise<void> {
    await Promise.all(this.pending);
  }

  private async keepTrying(
    firstError: unknown,
    step: () => Promise<void>,
    closed: AbortSignal,
  ): Promise<void> {
    this.stuck++;
    this.trouble.report(firstError);
    for (;;) {
      await pause(AGAIN_AFTER, closed);
      if (closed.aborted) break;
      try {
        await step();
        break;
      } catch (error) {
        this.trouble.report(error);
      }
    }
    if (--this.stuck === 0) this.trouble.clear();
  }
}
