/**
 * Callers share the call that is under way, so a hung server collects one request and not one for
 * each caller. A success is reused for `freshFor` milliseconds; a failure never is.
 */
export class Shared<Value> {
  private call: Promise<Value> | undefined;
  private expiresAt = Infinity;

  constructor(
    private readonly work: () => Promise<Value>,
    private readonly freshFor = 0,
  ) {}

  expire(): void {
    this.call = undefined;
  }

  get(): Promise<Value> {
    if (this.call && Date.now() < this.expiresAt) return this.call;
    this.expiresAt = Infinity;
    this.call = this.work();
    this.call.then(
      () => (this.expiresAt = Date.now() + this.freshFor),
      () => (this.expiresAt = 0),
    );
    return this.call;
  }
}
