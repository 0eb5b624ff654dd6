const SLOW_FAILURE = 100;
/** How long the others stand back: long only once there seems to be a message to convict. */
const OTHERS_WAIT = { afterRepeat: 500, otherwise: 20 };

/**
 * The held messages that a success has released for another try. A success is a witness only against
 * those tried since the one before, so the others let a round finish, and witnesses are not wasted.
 */
export class Round<Item> {
  waiting: Item[] = [];
  private running = 0;
  private othersWaitUntil: number | undefined;
  private lastFailedAgain = false;
  private failuresAreSlow = false;

  constructor(private readonly concurrency: number) {}

  /**
   * Those that time out get half the slots, so that they cannot fill them all. Otherwise each slot is
   * open to them, or a saturated target would only ever have room for the others.
   */
  get mayStart(): boolean {
    const slots = this.failuresAreSlow ? this.concurrency / 2 : this.concurrency;
    return this.waiting.length > 0 && this.running < slots;
  }

  get othersOpenAt(): number {
    return this.isOpen ? (this.othersWaitUntil ?? 0) : 0;
  }

  release(items: Item[]): void {
    if (!this.isOpen) this.othersWaitUntil = undefined;
    this.waiting.push(...items);
  }

  started(now: number): void {
    this.running++;
    this.othersWaitUntil ??= now + OTHERS_WAIT[this.lastFailedAgain ? 'afterRepeat' : 'otherwise'];
  }

  finished(failedAgain: boolean): void {
    this.running--;
    this.lastFailedAgain = failedAgain;
  }

  /** Of any try, in the round or not. */
  noteFailure(milliseconds: number): void {
    this.failuresAreSlow = milliseconds > SLOW_FAILURE;
  }

  private get isOpen(): boolean {
    return this.waiting.length + this.running > 0;
  }
}
