import type { SendWatcher } from '../../catalogue/sender';
import type { SendProgress } from './send-progress';
import type { PlacedDraft } from './send-request';

/** Keeps count of which queue has which message during one try of a send that can be repeated. */
export class CopyLedger implements SendWatcher<PlacedDraft> {
  private readonly stored: Map<string, Set<number>>;
  private readonly underWay: Promise<unknown>[] = [];

  constructor(earlier: SendProgress['stored']) {
    this.stored = new Map(earlier.map(([queue, places]) => [queue, new Set(places)]));
  }

  get hasBegun(): boolean {
    return this.underWay.length > 0 || this.stored.size > 0;
  }

  has(queue: string, { place }: PlacedDraft): boolean {
    return this.stored.get(queue)?.has(place) ?? false;
  }

  follow(queue: string, drafts: PlacedDraft[], storing: Promise<unknown>): void {
    const note = (): void => {
      const stored = this.stored.get(queue) ?? new Set();
      for (const { place } of drafts) stored.add(place);
      this.stored.set(queue, stored);
    };
    this.underWay.push(storing.then(note, () => undefined));
  }

  /** Waits for the copies that are still on their way: one that timed out may be confirmed yet. */
  async close(): Promise<SendProgress['stored']> {
    for (const storing of this.underWay) await storing;
    return [...this.stored].map(([queue, places]) => [queue, [...places]]);
  }
}
