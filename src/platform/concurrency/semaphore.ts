interface Waiter {
  admit: () => void;
  refuse: (error: Error) => void;
}

/** Lets a fixed number of callers in at a time. The others wait, first come, first served. */
export class Semaphore {
  private readonly waiters = new Set<Waiter>();

  constructor(private free: number) {}

  /** Resolves to the function that gives the place back. Calling that twice does no harm. */
  async acquire(): Promise<() => void> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((admit, refuse) => this.waiters.add({ admit, refuse }));
    let isHeld = true;
    return () => {
      if (isHeld) this.passOn();
      isHeld = false;
    };
  }

  refuseWaiters(error: Error): void {
    for (const { refuse } of this.waiters) refuse(error);
    this.waiters.clear();
  }

  private passOn(): void {
    const [next] = this.waiters;
    if (next && this.waiters.delete(next)) next.admit();
    else this.free++;
  }
}
