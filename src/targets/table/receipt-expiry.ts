import { Injectable } from '@nestjs/common';
import { HOUR } from '../../common/duration';
import { Chore } from '../../platform/database/chore';
import { Database } from '../../platform/database/database';

const REMEMBERED_FOR = '31 days';
const AT_A_TIME = 10_000;

/** Forgets message ids that are too old to come again. */
@Injectable()
export class ReceiptExpiry extends Chore {
  constructor(database: Database) {
    super('Removing old receipts', HOUR, database);
  }

  protected async step(): Promise<boolean> {
    const removed = await this.database.query(
      `DELETE FROM dlc.receipts WHERE ctid = ANY (ARRAY(
         SELECT ctid FROM dlc.receipts WHERE written_at < now() - $1::interval LIMIT $2
       )) RETURNING 1`,
      [REMEMBERED_FOR, AT_A_TIME],
    );
    return removed.length === AT_A_TIME;
  }
}
