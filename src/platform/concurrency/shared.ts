/**
 * Callers share the call that is under way, so a hung server collects one request and not one for
 * each caller. A success is reused for `freshFor` milliseconds; a failure never is.
 */
export class Shared<Value> {
  private call: Promise<Value> | undefined;
  private expiresAt = Infinity;

  constructor(
    private readonly work: () => Promise<Value>,
    private readonly freshFor: number | ((value: Value) => number) = 0,
  ) {}

  expire(): void {
    this.call = undefined;
  }

  get(): Promise<Value> {
    if (this.call && Date.now() < this.expiresAt) return this.call;
    this.expiresAt = Infinity;
    this.call = this.work();
    this.call.then(
      (value) => {
        const { freshFor } = this;
        this.expiresAt = Date.now() + (typeof freshFor === 'number' ? freshFor : freshFor(value));
      },
      () => (this.expiresAt = 0),
    );
    return this.call;
  }
}
