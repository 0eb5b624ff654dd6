import { Injectable } from '@nestjs/common';
import { SECOND } from '../common/duration';
import { Chore } from '../platform/database/chore';
import { readClock } from '../platform/database/clock-reading';
import { Database } from '../platform/database/database';

/** Follows PostgreSQL's clock, which can drift from ours, be set, or change with a failover. */
@Injectable()
export class ClockWatch extends Chore {
  constructor(database: Database) {
    super("Reading PostgreSQL's clock", 2 * SECOND, database);
  }

  protected async step(): Promise<boolean> {
    await readClock(this.database);
    return false;
  }
}
