import { createHash } from 'node:crypto';

/** Repeatable choices. Each purpose has its own stream, so that one's timing cannot shift another. */
export class Random {
  private state: number;

  constructor(seed: number, purpose: string) {
    // Xorshift never leaves zero.
    this.state = createHash('sha256').update(`${seed} ${purpose}`).digest().readInt32LE() || 1;
  }

  /** From 0 up to, but not including, 1. */
  fraction() {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return (this.state >>> 0) / 2 ** 32;
  }

  /** A whole number. Both ends are included. */
  between(least: number, most: number) {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  shuffled<Item>(items: readonly Item[]) {
    return items
      .map((item) => ({ item, rank: this.fraction() }))
      .sort((one, other) => one.rank - other.rank)
      .map(({ item }) => item);
  }
}

/** Counts round and round a list that is not empty. */
export function inTurn<Item>(items: readonly Item[], turn: number) {
  return items[turn % items.length] as Item;
}
