interface Waiting<Item, Result> {
  item: Item;
  resolve: (result: Result) => void;
  reject: (error: unknown) => void;
}

interface Limits<Item> {
  size: number;
  concurrency: number;
  /** A group weighs no more than `max`, unless it is a single item. */
  weight?: { of: (item: Item) => number; max: number };
}

/** Lets single calls share a round trip. It adds no wait: a group is whatever has gathered. */
export class Coalescer<Item, Result> {
  private readonly waiting: Waiting<Item, Result>[] = [];
  private running = 0;

  constructor(
    /** Gives one result for each item, in order. */
    private readonly work: (items: Item[]) => Promise<Result[]>,
    private readonly limits: Limits<Item>,
  ) {}

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.waiting.push({ item, resolve, reject });
      if (this.running === this.limits.concurrency) return;
      this.running++;
      setImmediate(() => void this.drain());
    });
  }

  private async drain(): Promise<void> {
    while (this.waiting.length > 0) {
      const group = this.waiting.splice(0, this.sizeOfNextGroup());
      try {
        const results = await this.work(group.map(({ item }) => item));
        group.forEach(({ resolve }, index) => resolve(results[index] as Result));
      } catch (error) {
        for (const { reject } of group) reject(error);
      }
    }
    this.running--;
  }

  private sizeOfNextGroup(): number {
    const { size, weight } = this.limits;
    if (!weight) return size;
    let total = 0;
    const tooHeavyAt = this.waiting.findIndex(
      ({ item }, index) => index === size || (total += weight.of(item)) > weight.max,
    );
    return tooHeavyAt < 0 ? size : Math.max(tooHeavyAt, 1);
  }
}
