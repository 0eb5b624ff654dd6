import { SECOND } from '../../common/duration';
import { atMost } from './time';

/** Work that takes this long is stuck on something of its own, and must not hold up the rest. */
const STUCK_AFTER = 5 * SECOND;

/** Bounds the memory of work that runs side by side. First come, first served. */
export class ByteBudget {
  private readonly waiting: { bytes: number; start: () => void }[] = [];
  private inUse = 0;

  constructor(private readonly limit: number) {}

  /** Starts the work once its bytes fit. Work that is larger than the whole budget runs alone. */
  async run<Value>(bytes: number, work: () => Promise<Value>): Promise<Value> {
    const turn = new Promise<void>((start) => this.waiting.push({ bytes, start }));
    this.admit();
    await turn;
    const working = Promise.resolve().then(work);
    await atMost(STUCK_AFTER, working);
    this.inUse -= bytes;
    this.admit();
    return working;
  }

  private admit(): void {
    for (let [next] = this.waiting; next; [next] = this.waiting) {
      if (this.inUse > 0 && this.inUse + next.bytes > this.limit) return;
      this.waiting.shift();
      this.inUse += next.bytes;
      next.start();
    }
  }
}
