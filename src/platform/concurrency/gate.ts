/** Lets any number of callers through side by side, or one of them alone. First come, first served. */
export class Gate {
  private readonly inside = new Set<Promise<unknown>>();
  private lastAlone: Promise<unknown> = Promise.resolve();

  together<Value>(work: () => Promise<Value>): Promise<Value> {
    const result = this.lastAlone.then(work);
    const leave = (): void => void this.inside.delete(done);
    const done = result.then(leave, leave);
    this.inside.add(done);
    return result;
  }

  alone<Value>(work: () => Promise<Value>): Promise<Value> {
    const result = Promise.all([this.lastAlone, ...this.inside]).then(work);
    this.lastAlone = result.catch(() => undefined);
    return result;
  }
}
