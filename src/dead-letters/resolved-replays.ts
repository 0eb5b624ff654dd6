import { Injectable } from '@nestjs/common';
import type { ReplayMark } from '../broker/journey';
import { Coalescer } from '../concurrency/coalescer';
import { columnsOf } from '../database/columns';
import { Database } from '../database/database';
import type { ReplayOutcomes } from '../delivery/exits';

@Injectable()
export class ResolvedReplays implements ReplayOutcomes {
  private readonly marks = new Coalescer((marks: ReplayMark[]) => this.resolveAll(marks), {
    size: 1000,
    concurrency: 1,
  });

  constructor(private readonly database: Database) {}

  resolve(mark: ReplayMark): Promise<undefined> {
    return this.marks.add(mark);
  }

  /** The target has the message, so even the success of an earlier replay resolves it. */
  private async resolveAll(marks: ReplayMark[]): Promise<undefined[]> {
    await this.database.query(
      `WITH succeeded AS (
         UPDATE dlc.replays SET outcome = 'resolved', resend_at = NULL
         FROM unnest($1::uuid[], $2::int[]) AS mark(key, number) JOIN dlc.dead_letters letter USING (key)
         WHERE dead_letter_id = letter.id AND replays.number = mark.number
           AND outcome IS DISTINCT FROM 'resolved'
         RETURNING dead_letter_id
       )
       UPDATE dlc.dead_letters SET status = 'resolved', changed_at = now(), note = NULL
       WHERE id IN (SELECT dead_letter_id FROM succeeded)`,
      columnsOf(
        marks,
        ({ key }) => key,
        ({ number }) => number,
      ),
    );
    return marks.map(() => undefined);
  }
}
