interface Waiter {
  weight: number;
  admit: () => void;
  refuse: (error: Error) => void;
}

/**
 * Lets callers in while their weights add up to no more than the limit. The others wait, first come,
 * first served. A caller that weighs more than the whole limit gets in alone.
 */
export class Semaphore {
  private readonly waiters = new Set<Waiter>();
  private inUse = 0;

  constructor(private readonly limit = Number.MAX_SAFE_INTEGER) {}

  /** Resolves to the function that gives the place back. Calling that twice does no harm. */
  async acquire(weight = 1): Promise<() => void> {
    if (this.waiters.size === 0 && this.hasRoomFor(weight)) this.inUse += weight;
    else await new Promise<void>((admit, refuse) => this.waiters.add({ weight, admit, refuse }));
    let held = weight;
    return () => {
      this.inUse -= held;
      held = 0;
      this.admitWaiters();
    };
  }

  async run<Value>(work: () => Promise<Value>, weight = 1): Promise<Value> {
    const release = await this.acquire(weight);
    return Promise.resolve().then(work).finally(release);
  }

  /** Waits for all who came earlier to end, and keeps all who come later out until it has ended. */
  runAlone<Value>(work: () => Promise<Value>): Promise<Value> {
    return this.run(work, this.limit);
  }

  refuseWaiters(error: Error): void {
    for (const { refuse } of this.waiters) refuse(error);
    this.waiters.clear();
  }

  private hasRoomFor(weight: number): boolean {
    return this.inUse === 0 || weight <= this.limit - this.inUse;
  }

  private admitWaiters(): void {
    for (const waiter of this.waiters) {
      if (!this.hasRoomFor(waiter.weight)) return;
      this.waiters.delete(waiter);
      this.inUse += waiter.weight;
      waiter.admit();
    }
  }
}
