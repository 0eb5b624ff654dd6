import type { OnApplicationBootstrap, OnModuleDestroy } from '@nestjs/common';
import { SECOND } from '../../common/duration';
import { Loop } from '../concurrency/loop';
import { atMost } from '../concurrency/time';
import { Trouble } from '../logging/trouble';
import type { Database } from './database';

/** Background work on the database, which every instance does for as long as it runs. */
export abstract class Chore implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly loop: Loop;
  private readonly trouble: Trouble;

  constructor(
    name: string,
    interval: number,
    protected readonly database: Database,
  ) {
    this.trouble = new Trouble(name);
    this.loop = new Loop(interval, this.trouble, async () => {
      if (!database.isOpen) return Math.min(interval, SECOND / 4);
      const next = await this.step();
      return typeof next === 'number' ? Math.min(next, interval) : next ? 0 : interval;
    });
  }

  get failingSince(): string | undefined {
    return this.database.unopenedSince ?? this.trouble.since;
  }

  /** Does a bounded piece of the work. Says whether there is more, or in how many milliseconds. */
  protected abstract step(): Promise<boolean | number>;

  onApplicationBootstrap(): void {
    void this.loop.start();
  }

  async onModuleDestroy(): Promise<void> {
    await atMost(SECOND, this.loop.stop());
  }

  wake(): void {
    this.loop.wake();
  }
}
