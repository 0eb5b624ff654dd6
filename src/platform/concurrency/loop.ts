import type { Trouble } from '../logging/trouble';
import { pause } from './time';

/**
 * Background work that outlives its own errors. It runs a step, rests, and runs it again. A step
 * may return how long to rest this time.
 */
export class Loop {
  private readonly stopping = new AbortController();
  private resting = new AbortController();
  private finished: Promise<void> | undefined;
  private endFirstTry = (): void => undefined;
  private readonly firstTry = new Promise<void>((resolve) => (this.endFirstTry = resolve));

  constructor(
    private readonly interval: number,
    private readonly trouble: Trouble,
    // eslint-disable-next-line @typescript-eslint/no-invalid-void-type -- most steps return nothing
    private readonly step: (stopped: AbortSignal) => Promise<number | void>,
  ) {}

  /** Resolves once a step has ended either way, or has called `markWorking`. It starts only once. */
  start(): Promise<void> {
    this.finished ??= this.run();
    return this.firstTry;
  }

  /** For a step that goes on for as long as all is well: it has got that far. */
  markWorking(): void {
    this.trouble.clear();
    this.endFirstTry();
  }

  /** Cuts the current rest short, or the next one if a step is running. */
  wake(): void {
    this.resting.abort();
  }

  /** Resolves once the current step has ended. */
  async stop(): Promise<void> {
    this.stopping.abort();
    this.wake();
    await this.finished;
  }

  private async run(): Promise<void> {
    const stopped = this.stopping.signal;
    while (!stopped.aborted) {
      this.resting = new AbortController();
      let rest = this.interval;
      try {
        rest = (await this.step(stopped)) ?? rest;
        this.trouble.clear();
      } catch (error) {
        if (!this.stopping.signal.aborted) this.trouble.report(error);
      }
      this.endFirstTry();
      await pause(rest, this.resting.signal);
    }
  }
}
