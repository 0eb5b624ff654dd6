import { Evidence } from './evidence';
import type { TargetFailure } from './failure';
import { Hold, type Outage, type TryKind } from './hold';

const MAX_BATCH_BYTES = 8 * 1024 * 1024;
/** A batch that is not full waits this long for the one before it. Many small ones cost more than they overlap. */
const OVERLAP_AFTER = 50;

export interface Schedulable {
  readonly id: string;
  /** The memory that handling it may take, in bytes. */
  readonly weight: number;
}

/** One call of the handler. */
export interface Turn<Item> {
  readonly items: Item[];
  readonly kind: TryKind;
  readonly startedAt: number;
}

/** `spent` is a retry or a dead letter: the message has left, and the target is not to blame. */
export type Result = 'delivered' | 'spent' | 'abandoned' | TargetFailure;

/**
 * Chooses which of the messages in hand go to the target next. A message is `fresh` until the
 * target fails it, `held` until some other message gets through, and then `released` for another
 * try. It has no timers and does no I/O.
 */
export class Scheduler<Item extends Schedulable> {
  private fresh: Item[] = [];
  private held: Item[] = [];
  private released: Item[] = [];
  private readonly hold: Hold;
  private readonly evidence = new Evidence();
  private running = 0;
  private runningReleased = 0;
  private lastStartAt = 0;
  private tick = 0;
  private outageBeganAt = 0;

  constructor(
    private readonly limits: { batchSize: number; concurrency: number; keepsOrder?: boolean },
    private readonly random: () => number = Math.random,
  ) {
    this.hold = new Hold(limits.concurrency);
  }

  get outage(): Outage | undefined {
    return this.hold.outage;
  }

  get waiting(): Item[] {
    return [...this.held, ...this.released, ...this.fresh];
  }

  add(item: Item): void {
    this.fresh.push(item);
  }

  /** For a message that is back from the tail: it must not stand before untried ones again. */
  addPassedOver(item: Item): void {
    (this.outage ? this.held : this.released).push(item);
  }

  /** When `next` will have a turn to give, unless something arrives or finishes first. */
  get wakeAt(): number {
    return Math.min(this.releasedOpensAt, this.othersOpenAt);
  }

  next(now: number): Turn<Item> | undefined {
    const releasedMayGo = this.releasedOpensAt <= now;
    const othersMayGo = this.othersOpenAt <= now;
    if (!releasedMayGo && !othersMayGo) return undefined;

    this.running++;
    // Coin tosses keep a message from falling into step with, say, a round-robin balancer's one
    // dead server, which would look just like guilt.
    if (releasedMayGo && (!othersMayGo || this.toss())) {
      this.runningReleased++;
      return this.turn('released', this.takeBatch(this.released));
    }
    this.hold.started(now);
    this.lastStartAt = now;
    return this.outage
      ? this.turn('probe', this.takeProbe())
      : this.turn('normal', this.takeBatch(this.fresh));
  }

  /** Counts a failure against a message, and says whether the evidence now convicts it. */
  accuse(item: Item): boolean {
    this.evidence.failed(item.id, ++this.tick);
    const convicted = this.evidence.convicts(item.id);
    if (convicted) this.evidence.forget(item.id);
    return convicted;
  }

  finish(turn: Turn<Item>, resultOf: (item: Item) => Result, now: number): void {
    this.running--;
    if (turn.kind === 'released') this.runningReleased--;

    const failed: Item[] = [];
    let delivered = false;
    let failure: TargetFailure | undefined;
    for (const item of turn.items) {
      const result = resultOf(item);
      if (result === 'delivered') {
        delivered = true;
        this.evidence.succeeded(item.id, turn.startedAt);
      } else if (typeof result === 'object') {
        failure = result;
        failed.push(item);
      }
    }
    if (this.limits.keepsOrder) this.fresh.unshift(...failed);
    else this.held.push(...failed);

    if (failure) this.onFailure(failure, turn, now);
    else if (delivered && turn.startedAt > this.outageBeganAt) this.onSuccess();
    else if (!delivered && turn.kind !== 'released') this.hold.inconclusive();
  }

  /** Takes waiting messages out of the schedule, those that have already failed first. */
  remove(matches: (item: Item) => boolean, limit = Infinity): Item[] {
    const removed: Item[] = [];
    const stays = (item: Item): boolean => {
      if (removed.length >= limit || !matches(item)) return true;
      removed.push(item);
      return false;
    };
    this.held = this.held.filter(stays);
    this.released = this.released.filter(stays);
    this.fresh = this.fresh.filter(stays);
    return removed;
  }

  private onSuccess(): void {
    this.hold.succeeded();
    this.released.push(...this.held.splice(0));
  }

  private onFailure(failure: TargetFailure, turn: Turn<Item>, now: number): void {
    if (!this.outage) this.outageBeganAt = ++this.tick;
    this.hold.failed(failure, turn.kind, now);
    if (!failure.mayBeMessage) this.held.push(...this.released.splice(0));
  }

  /** Released messages get half the slots, so those that always time out cannot fill them all. */
  private get releasedOpensAt(): number {
    const { concurrency } = this.limits;
    const hasRoom = this.running < concurrency && this.runningReleased < concurrency / 2;
    return hasRoom && this.released.length > 0 ? this.hold.quietUntil : Infinity;
  }

  private get othersOpenAt(): number {
    const candidates = this.fresh.length + this.held.length;
    if (candidates === 0 || this.running >= this.limits.concurrency) return Infinity;
    const isWorthWaiting = this.running > 0 && candidates < this.limits.batchSize;
    return Math.max(this.hold.opensAt, isWorthWaiting ? this.lastStartAt + OVERLAP_AFTER : 0);
  }

  private takeProbe(): Item[] {
    const { fresh, held } = this;
    if (fresh.length === 0 || (held.length > 0 && this.toss())) return this.takeBatch(held);
    if (this.limits.batchSize > 1) return this.takeBatch(fresh);
    // Bad messages come in runs, so the one right behind a failed one is the worst guess.
    const index = this.toss() ? fresh.length - 1 : Math.floor(this.random() * fresh.length);
    return fresh.splice(index, 1);
  }

  /** A suspect travels alone, or its neighbours would collect its strikes. */
  private takeBatch(from: Item[]): Item[] {
    let count = 0;
    let bytes = 0;
    for (const item of from) {
      const alone = this.evidence.isSuspect(item.id);
      bytes += item.weight;
      if (count > 0 && (alone || bytes > MAX_BATCH_BYTES)) break;
      if (++count === this.limits.batchSize || alone) break;
    }
    return from.splice(0, count);
  }

  private turn(kind: TryKind, items: Item[]): Turn<Item> {
    return { kind, items, startedAt: ++this.tick };
  }

  private toss(): boolean {
    return this.random() < 0.5;
  }
}
