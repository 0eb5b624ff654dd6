import { LRUCache } from 'lru-cache';

const MIN_STRIKES = 5;
const MAX_CHANCE = 1e-8;
const MAX_SUSPECTS = 50_000;

interface Suspect {
  strikes: number;
  lastFailedAt: number;
  /** The queue's totals when this message first failed. */
  deliveredBefore: number;
  innocentStrikesBefore: number;
}

/**
 * Tells a message that always draws a 502 or a time-out from one that was only unlucky.
 *
 * A failure is a strike if another message was sent and delivered since the previous one, so an
 * outage adds none. Strikes are weighed against how the messages delivered meanwhile fared. Beside
 * 200 that went through at once, five are enough. When half of all requests fail, it takes about
 * thirty in a row.
 *
 * Times are ticks of a counter, since only the order of events matters.
 */
export class Evidence {
  private readonly suspects = new LRUCache<string, Suspect>({
    maxSize: MAX_SUSPECTS,
    sizeCalculation: () => 1,
  });
  private delivered = 0;
  private innocentStrikes = 0;
  /**
   * A success vouches for the target as of its start. A server that is shutting down finishes old
   * requests while it refuses new ones.
   */
  private lastGoodStart = -1;

  succeeded(id: string, startedAt: number): void {
    this.delivered++;
    this.lastGoodStart = Math.max(this.lastGoodStart, startedAt);
    if (this.suspects.size === 0) return;
    this.innocentStrikes += this.suspects.peek(id)?.strikes ?? 0;
    this.suspects.delete(id);
  }

  failed(id: string, at: number): void {
    const suspect = this.suspects.get(id);
    if (!suspect) {
      this.suspects.set(id, {
        strikes: 1,
        lastFailedAt: at,
        deliveredBefore: this.delivered,
        innocentStrikesBefore: this.innocentStrikes,
      });
      return;
    }
    if (this.lastGoodStart > suspect.lastFailedAt) suspect.strikes++;
    suspect.lastFailedAt = at;
  }

  isSuspect(id: string): boolean {
    return this.suspects.size > 0 && this.suspects.has(id);
  }

  convicts(id: string): boolean {
    const suspect = this.suspects.peek(id);
    if (!suspect || suspect.strikes < MIN_STRIKES) return false;
    const successes = this.delivered - suspect.deliveredBefore;
    const failures = this.innocentStrikes - suspect.innocentStrikesBefore;
    return chanceOfRun(suspect.strikes, failures, successes) < MAX_CHANCE;
  }

  forget(id: string): void {
    this.suspects.delete(id);
  }
}

/** The chance of `run` failures in a row for a message like the others: Laplace's rule. */
function chanceOfRun(run: number, failures: number, successes: number): number {
  let chance = 1;
  for (let seen = 0; seen < run; seen++) {
    chance *= (failures + seen + 1) / (failures + successes + seen + 2);
  }
  return chance;
}
