import type { TargetFailure } from '../failure';

const FIRST_PROBE_WAIT = 5;
const MAX_PROBE_WAIT = 1000;
/** A mistyped `Retry-After` must not silence a queue for a year. */
const MAX_RETRY_AFTER = 24 * 60 * 60 * 1000;

const BLIP_PROBES = 2;
const QUICK_PROBES = 128;
/** A quick probe follows the failure of the one before, or this long after its start. */
const QUICK_PROBE_WAIT = 20;

/**
 * `released` is another try at a held message, after some other has got through. `quick` is a probe
 * that does not back off, since the target seems to fail only certain ones.
 */
export type TryKind = 'normal' | 'probe' | 'quick' | 'released';

export interface Outage {
  since: number;
  failure: TargetFailure;
  failedProbes: number;
  /** Set once a message has failed both before and after another's success. */
  quickProbesLeft?: number;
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
  private nextQuickAt = 0;
  private isBlip = false;

  constructor(private readonly concurrency: number) {}

  /** When the next try may start. */
  get opensAt(): number {
    return Math.max(this.quietUntil, this.credit > 0 ? 0 : this.nextProbeAt);
  }

  get quickOpensAt(): number {
    return Math.max(this.quietUntil, this.nextQuickAt);
  }

  get mayProbeQuickly(): boolean {
    return (this.outage?.quickProbesLeft ?? 0) > 0;
  }

  started(kind: TryKind, now: number): void {
    if (kind === 'quick' && this.outage?.quickProbesLeft !== undefined) {
      this.outage.quickProbesLeft--;
      this.nextQuickAt = now + QUICK_PROBE_WAIT;
      return;
    }
    this.credit = Math.max(0, this.credit - 1);
    // A try that hangs must not keep the next one waiting for its whole time-out.
    this.nextProbeAt = now + MAX_PROBE_WAIT;
  }

  succeeded(): void {
    const isUpToSpeed = (this.outage && this.isBlip) || this.credit + 2 >= this.concurrency;
    this.credit = isUpToSpeed ? Infinity : this.credit + 2;
    this.outage = undefined;
    this.nextQuickAt = 0;
  }

  /** The try said nothing about the target, so another may take its place. */
  inconclusive(kind: TryKind): void {
    if (kind === 'normal' || kind === 'probe') this.credit++;
  }

  failed(failure: TargetFailure, kind: TryKind, now: number): void {
    // Beside a message that fails again, the others go slowly, since each is a witness against it.
    const isRepeat = kind === 'released' && failure.mayBeMessage;
    const isSerious = failure.retryAfter !== undefined || isRepeat;
    this.isBlip =
      !isSerious && (!this.outage || (this.isBlip && this.outage.failedProbes < BLIP_PROBES));
    if (failure.retryAfter !== undefined) {
      const until = now + Math.min(failure.retryAfter, MAX_RETRY_AFTER);
      this.quietUntil = Math.max(this.quietUntil, until);
    }
    if (kind !== 'released') this.nextQuickAt = 0;
    if (!this.outage || kind === 'probe') this.backOff(failure, now);
    if (this.outage && isRepeat) this.outage.quickProbesLeft ??= QUICK_PROBES;
    if (this.outage && !failure.mayBeMessage) this.outage.quickProbesLeft = 0;
  }

  private backOff(failure: TargetFailure, now: number): void {
    const failedProbes = this.outage ? this.outage.failedProbes + 1 : 0;
    this.outage = { since: now, ...this.outage, failure, failedProbes };
    this.credit = 0;
    this.nextProbeAt = now + Math.min(FIRST_PROBE_WAIT * 2 ** failedProbes, MAX_PROBE_WAIT);
  }
}
