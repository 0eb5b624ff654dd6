import type { TargetFailure } from './failure';

const FIRST_PROBE_WAIT = 5;
const MAX_PROBE_WAIT = 1000;
/** A mistyped `Retry-After` must not silence a queue for a year. */
const MAX_RETRY_AFTER = 24 * 60 * 60 * 1000;

const BLIP_PROBES = 2;

/** `released` is another try at a held message, after some other has got through. */
export type TryKind = 'normal' | 'probe' | 'released';

export interface Outage {
  since: number;
  failure: TargetFailure;
  failedProbes: number;
}

/**
 * Paces the tries at one target. During an outage it allows a probe after 5, 10, 20 ms and so on,
 * up to one a second. Afterwards each success earns two more tries, so a target that has just come
 * back is not met with the whole backlog. A blip is not an outage: full speed resumes at once, or
 * a target that fails one request in ten would be sent them nearly one at a time.
 */
export class Hold {
  outage: Outage | undefined;
  /** No try of any kind starts before this time. */
  quietUntil = 0;
  private credit = Infinity;
  private nextProbeAt = 0;
  private isBlip = false;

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
    const isUpToSpeed = (this.outage && this.isBlip) || this.credit + 2 >= this.concurrency;
    this.credit = isUpToSpeed ? Infinity : this.credit + 2;
    this.outage = undefined;
  }

  /** The try said nothing about the target, so another may take its place. */
  inconclusive(): void {
    this.credit++;
  }

  failed(failure: TargetFailure, kind: TryKind, now: number): void {
    // Beside a message that fails again, the others go slowly, since each is a witness against it.
    const isSerious =
      failure.retryAfter !== undefined || (kind === 'released' && failure.mayBeMessage);
    this.isBlip =
      !isSerious && (!this.outage || (this.isBlip && this.outage.failedProbes < BLIP_PROBES));
    if (failure.retryAfter !== undefined) {
      const until = now + Math.min(failure.retryAfter, MAX_RETRY_AFTER);
      this.quietUntil = Math.max(this.quietUntil, until);
    }
    if (this.outage && kind !== 'probe') return;

    const failedProbes = this.outage ? this.outage.failedProbes + 1 : 0;
    this.outage = { since: this.outage?.since ?? now, failure, failedProbes };
    this.credit = 0;
    this.nextProbeAt = now + Math.min(FIRST_PROBE_WAIT * 2 ** failedProbes, MAX_PROBE_WAIT);
  }
}
