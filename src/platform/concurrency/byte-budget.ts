import { SECOND } from '../../common/duration';
import { Semaphore } from './semaphore';
import { atMost } from './time';

/** Work that takes this long is stuck on something of its own, and must not hold up the rest. */
const STUCK_AFTER = 5 * SECOND;

/** Bounds the memory of work that runs side by side. First come, first served. */
export class ByteBudget {
  private readonly room: Semaphore;

  constructor(limit: number) {
    this.room = new Semaphore(limit);
  }

  /** Starts the work once its bytes fit. Work that is larger than the whole budget runs alone. */
  async run<Value>(bytes: number, work: () => Promise<Value>): Promise<Value> {
    const release = await this.room.acquire(bytes);
    const working = Promise.resolve().then(work);
    await atMost(STUCK_AFTER, working);
    release();
    return working;
  }
}
