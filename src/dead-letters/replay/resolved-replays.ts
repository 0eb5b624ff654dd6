import { Injectable } from '@nestjs/common';
import type { ReplayOutcomes } from '../../delivery/replay-outcomes';
import type { ReplayMark } from '../../message/journey';
import { Coalescer } from '../../platform/concurrency/coalescer';
import { columnsOf, unnestForLookup } from '../../platform/database/columns';
import { Database, type Sql } from '../../platform/database/database';

@Injectable()
export class ResolvedReplays implements ReplayOutcomes {
  private readonly marks = new Coalescer(
    (marks: ReplayMark[]) =>
      this.resolveIn(this.database, marks).then(() => marks.map(() => undefined)),
    { size: 1000, concurrency: 1 },
  );

  constructor(private readonly database: Database) {}

  resolve(mark: ReplayMark): Promise<undefined> {
    return this.marks.add(mark);
  }

  /** The target has the message, so even the success of an earlier replay resolves it. */
  async resolveIn(sql: Sql, marks: ReplayMark[]): Promise<void> {
    if (marks.length === 0) return;
    await sql.query(
      `WITH succeeded AS (
         UPDATE dlc.replays SET outcome = 'resolved', resend_at = NULL
         FROM ${unnestForLookup(1, 'uuid', 'int')} AS mark(key, number)
         JOIN dlc.dead_letters letter USING (key)
         WHERE dead_letter_id = letter.id AND replays.number = mark.number
           AND outcome IS DISTINCT FROM 'resolved'
         RETURNING dead_letter_id
       )
       UPDATE dlc.dead_letters SET status = 'resolved', changed_at = now(), note = NULL
       WHERE id IN (SELECT dead_letter_id FROM succeeded)`,
      columnsOf(marks, 'key', 'number'),
    );
  }
}
