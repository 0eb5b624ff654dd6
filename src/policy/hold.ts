import type { TargetFailure } from './failure';

const FIRST_PROBE_WAIT = 5;
const MAX_PROBE_WAIT = 1000;
/** A mistyped `Retry-After` must not silence a queue for a year. */
const MAX_RETRY_AFTER = 24 * 60 * 60 * 1000;

export interface Outage {
  since: number;
  failure: TargetFailure;
  failedProbes: number;
}

/**
 * Paces the tries at one target. During an outage it allows a probe after 5, 10, 20 ms and so on,
 * up to one a second. Afterwards each success earns two more tries, so a target that has just come
 * back is not met with the whole backlog.
 */
export class Hold {
  outage: Outage | undefined;
  /** No try of any kind starts before this time. */
  quietUntil = 0;
  private credit = Infinity;
  private nextProbeAt = 0;

  constructor(private readonly concurrency: number) {}

  /** When the next try may start. */
  get opensAt(): number {
    return Math.max(this.quietUntil, this.credit > 0 ? 0 : this.nextProbeAt);
  }

  started(now: number): void {
    this.credit = Math.max(0, this.credit - 1);
    // A try that hangs must not keep the next one waiting for its whole time-out.
    this.nextProbeAt = now + MAX_PROBE_WAIT;
  }

  succeeded(): void {
    this.outage = undefined;
    this.credit = this.credit + 2 >= this.concurrency ? Infinity : this.credit + 2;
  }

  /** The try said nothing about the target, so another may take its place. */
  inconclusive(): void {
    this.credit++;
  }

  failed(failure: TargetFailure, wasProbe: boolean, now: number): void {
    if (failure.retryAfter !== undefined) {
      const until = now + Math.min(failure.retryAfter, MAX_RETRY_AFTER);
      this.quietUntil = Math.max(this.quietUntil, until);
    }
    if (this.outage && !wasProbe) return;

    const failedProbes = this.outage ? this.outage.failedProbes + 1 : 0;
    this.outage = { since: this.outage?.since ?? now, failure, failedProbes };
    this.credit = 0;
    this.nextProbeAt = now + Math.min(FIRST_PROBE_WAIT * 2 ** failedProbes, MAX_PROBE_WAIT);
  }
}
