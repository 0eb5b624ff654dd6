import type { TargetFailure } from '../failure';
import { Evidence } from './evidence';
import { Hold, type Outage, type TryKind } from './hold';
import { Round } from './round';

export const MAX_BATCH_WEIGHT = 8 * 1024 * 1024;
/** A batch that is not full waits this long for the one before it. Many small ones cost more than they overlap. */
const OVERLAP_AFTER = 50;

export interface Schedulable {
  readonly id: string;
  /** The memory that handling it may take, in bytes. */
  readonly weight: number;
  /** Only messages of one source share a batch, as they are lost to us together. */
  readonly source?: unknown;
}

/** One call of the handler. */
export interface Turn<Item> {
  readonly items: Item[];
  readonly kind: TryKind;
  readonly startedAt: number;
  /** Its start's place in the order of events, which the clock is too coarse to give. */
  readonly tick: number;
}

/** `spent` is a retry or a dead letter: the message has left, and the target is not to blame. */
export type Result = 'delivered' | 'spent' | 'abandoned' | TargetFailure;

/**
 * Chooses which of the messages in hand go to the target next. A message is `fresh` until the
 * target fails it, `held` until some other message gets through, and then released into the `round`
 * for another try. It has no timers and does no I/O.
 */
export class Scheduler<Item extends Schedulable> {
  private fresh: Item[] = [];
  private held: Item[] = [];
  private readonly round: Round<Item>;
  private readonly hold: Hold;
  private readonly evidence = new Evidence();
  private running = 0;
  private lastStartAt = 0;
  private tick = 0;
  private outageTick = 0;

  constructor(
    private readonly limits: { batchSize: number; concurrency: number; keepsOrder?: boolean },
    private readonly random: () => number = Math.random,
  ) {
    this.hold = new Hold(limits.concurrency);
    this.round = new Round(limits.concurrency);
  }

  get outage(): Outage | undefined {
    return this.hold.outage;
  }

  get waiting(): Item[] {
    return [...this.held, ...this.round.waiting, ...this.fresh];
  }

  /** The target takes other messages, and has failed all that wait in hand. */
  get isClogged(): boolean {
    return this.hold.mayProbeQuickly && this.fresh.length === 0;
  }

  /** When `next` will have a turn to give, unless something arrives or finishes first. */
  get wakeAt(): number {
    return Math.min(this.roundOpensAt, this.othersOpenAt);
  }

  add(item: Item): void {
    this.fresh.push(item);
  }

  /** For a message that is back from the tail: it must not pass for the newest, which probes favour. */
  addPassedOver(item: Item, hasFailed: boolean): void {
    if (!hasFailed) this.fresh.unshift(item);
    else if (this.outage) this.held.push(item);
    else this.round.release([item]);
  }

  /** A convicted message's failures say nothing about the target, so it need not wait for a probe. */
  addConvicted(item: Item): void {
    if (this.outage?.failure.mayBeMessage === false) this.held.push(item);
    else this.round.release([item]);
  }

  next(now: number): Turn<Item> | undefined {
    const roundMayGo = this.roundOpensAt <= now;
    const othersMayGo = this.othersOpenAt <= now;
    if (!roundMayGo && !othersMayGo) return undefined;

    this.running++;
    // Coin tosses keep a message from falling into step with, say, a round-robin balancer's one
    // dead server, which would look just like guilt.
    if (roundMayGo && (!othersMayGo || this.toss())) {
      this.round.started(now);
      return this.turn('released', this.takeBatch(this.round.waiting), now);
    }
    const kind = this.isSifting ? 'quick' : this.outage ? 'probe' : 'normal';
    this.hold.started(kind, now);
    this.lastStartAt = now;
    return this.turn(
      kind,
      kind === 'normal' ? this.takeBatch(this.fresh) : this.takeProbe(kind),
      now,
    );
  }

  /** Counts a failure against a message, and says whether the evidence now convicts it. */
  accuse(item: Item): boolean {
    this.evidence.failed(item.id, ++this.tick);
    const convicted = this.evidence.convicts(item.id);
    if (convicted) this.evidence.forget(item.id);
    return convicted;
  }

  finish(turn: Turn<Item>, resultOf: (item: Item) => Result, now: number): void {
    const failed: Item[] = [];
    let delivered = false;
    let failure: TargetFailure | undefined;
    for (const item of turn.items) {
      const result = resultOf(item);
      if (result === 'delivered') {
        delivered = true;
        this.evidence.succeeded(item.id, turn.tick);
      } else if (typeof result === 'object') {
        failure = result;
        failed.push(item);
      }
    }

    this.running--;
    if (turn.kind === 'released') this.round.finished(failure?.mayBeMessage === true);
    if (this.limits.keepsOrder) this.fresh.unshift(...failed);
    else this.held.push(...failed);

    if (failure) this.onFailure(failure, turn, now);
    else if (delivered && turn.tick > this.outageTick) this.onSuccess();
    else if (!delivered) this.hold.inconclusive(turn.kind);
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
    this.round.waiting = this.round.waiting.filter(stays);
    this.fresh = this.fresh.filter(stays);
    return removed;
  }

  private onSuccess(): void {
    this.hold.succeeded();
    this.round.release(this.held.splice(0));
  }

  private onFailure(failure: TargetFailure, turn: Turn<Item>, now: number): void {
    if (!this.outage) this.outageTick = ++this.tick;
    this.hold.failed(failure, turn.kind, now);
    this.round.noteFailure(now - turn.startedAt);
    if (!failure.mayBeMessage) this.held.push(...this.round.waiting.splice(0));
  }

  private get roundOpensAt(): number {
    const hasRoom = this.running < this.limits.concurrency && this.round.mayStart;
    return hasRoom ? this.hold.quietUntil : Infinity;
  }

  private get othersOpenAt(): number {
    const candidates = this.fresh.length + this.held.length;
    if (candidates === 0 || this.running >= this.limits.concurrency) return Infinity;
    const isBatchGrowing = this.running > 0 && candidates < this.limits.batchSize;
    return Math.max(
      this.isSifting ? this.hold.quickOpensAt : this.hold.opensAt,
      this.round.othersOpenAt,
      isBatchGrowing ? this.lastStartAt + OVERLAP_AFTER : 0,
    );
  }

  /** The target seems to fail only certain messages, and there are untried ones to tell apart. */
  private get isSifting(): boolean {
    return this.hold.mayProbeQuickly && this.fresh.length > 0;
  }

  /** Held messages get half the probes, or a target that recovers by itself would only take fresh ones. */
  private takeProbe(kind: TryKind): Item[] {
    const { fresh, held } = this;
    if (fresh.length === 0 || (held.length > 0 && this.toss())) return this.takeBatch(held);
    if (kind === 'quick' || this.limits.batchSize > 1) return this.takeBatch(fresh);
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
      if (count > 0 && (alone || bytes > MAX_BATCH_WEIGHT || item.source !== from[0]?.source))
        break;
      if (++count === this.limits.batchSize || alone) break;
    }
    return from.splice(0, count);
  }

  private turn(kind: TryKind, items: Item[], now: number): Turn<Item> {
    return { kind, items, startedAt: now, tick: ++this.tick };
  }

  private toss(): boolean {
    return this.random() < 0.5;
  }
}
