import { Injectable } from '@nestjs/common';
import { Catalogue } from '../../catalogue/catalogue';
import type { QueuePlan } from '../../catalogue/queue-plan';
import { SECOND } from '../../common/duration';
import { groupOf } from '../../message/group';
import { ParkedWakeups } from '../../parked/wakeups';
import { lockGroups } from '../../parked/groups';
import { readWithoutBody } from '../../parked/rows';
import { removeParked, type Claim } from '../../parked/settle';
import { Settings } from '../../platform/config/settings';
import { Chore } from '../../platform/database/chore';
import { Database, type Sql } from '../../platform/database/database';
import { iso } from '../../platform/database/parameters';
import { pageOf, type Page, type PageQuery } from '../../platform/http/page';
import type { WaitingGroup } from '../api';

const AT_A_TIME = 1000;
const IS_BLOCKING = "dead_key IS NOT NULL AND state = 'blocking'";

/** FIFO groups that wait behind a dead letter. A replay frees one by itself; this does the rest. */
@Injectable()
export class WaitingGroups extends Chore {
  constructor(
    database: Database,
    private readonly catalogue: Catalogue,
    private readonly activity: ParkedWakeups,
    private readonly settings: Settings,
  ) {
    super('Freeing FIFO groups', SECOND / 2, database);
  }

  async list(queue: string, { limit, cursor = '0' }: PageQuery): Promise<Page<WaitingGroup>> {
    type Row = Pick<WaitingGroup, 'deadLetterId' | 'since' | 'waiting'> & {
      id: string;
      envelope: string;
      total: number;
    };
    const rows = await this.database.query<Row>(
      `SELECT firsts.id, envelope, total, ${iso('dead_at')} AS since, letter.id AS "deadLetterId",
              (SELECT count(*)::int - 1 FROM dlc.parked WHERE queue = $1 AND group_id = firsts.group_id) AS waiting
       FROM (SELECT *, count(*) OVER ()::int AS total FROM (
               SELECT DISTINCT ON (group_id) id, group_id, envelope, dead_key, dead_at FROM dlc.parked
               WHERE queue = $1 AND ${IS_BLOCKING} ORDER BY group_id, id) blocking) firsts
       LEFT JOIN dlc.dead_letters letter ON key = dead_key
       WHERE firsts.id > $2 ORDER BY firsts.id LIMIT $3`,
      [queue, cursor, limit + 1],
    );
    const page = pageOf(rows, limit, rows[0]?.total ?? 0, ({ id }) => id);
    const items = page.items.map(({ envelope, deadLetterId, since, waiting }) => {
      const message = readWithoutBody(envelope);
      const error = message.journey.attempts.at(-1)?.error ?? '';
      return {
        groupId: groupOf(message),
        messageId: message.id,
        deadLetterId,
        error,
        since,
        waiting,
      };
    });
    return { ...page, items };
  }

  protected async step(): Promise<boolean> {
    const queues = this.catalogue.queues.filter(({ settings }) => settings.fifo);
    if (queues.length === 0) return false;
    const found = await this.findFree(this.database, queues);
    for (const queue of queues) {
      if (!found.some((row) => row.queue === queue.name)) continue;
      await this.database.transaction(async (sql) => {
        await lockGroups(sql, queue.name);
        await removeParked(sql, queue.name, await this.findFree(sql, [queue]));
      });
      this.activity.announce(queue.name);
    }
    return found.length === AT_A_TIME;
  }

  /** The rows that keep a group waiting for no reason any more, in one query for all the queues. */
  private findFree(sql: Sql, queues: QueuePlan[]): Promise<(Claim & { queue: string })[]> {
    const { open, closed } = this.settings.config.retention;
    const movingOn = queues.filter(({ settings }) => settings.onDeadLetter === 'move-on');
    // An older failure under the same key says nothing about this one, which is yet to be collected.
    return sql.query(
      `SELECT parked.queue, parked.id, NULL AS lock FROM dlc.parked LEFT JOIN dlc.dead_letters letter ON key = dead_key
       WHERE parked.queue = ANY ($1) AND ${IS_BLOCKING} AND CASE
         WHEN parked.queue = ANY ($2) THEN true
         WHEN letter.id IS NULL THEN dead_at < now() - $3 * interval '1 ms'
         WHEN letter.last_failed_at < dead_at AND letter.changed_at < dead_at THEN false
         WHEN coalesce(letter.failed_elsewhere, letter.queue) <> parked.queue THEN true
         WHEN status = 'replayed' THEN EXISTS (
           SELECT FROM dlc.replays WHERE dead_letter_id = letter.id AND number = letter.replays
             AND destination <> parked.queue AND resend_at IS NULL)
         ELSE status <> 'open' END
       LIMIT ${AT_A_TIME}`,
      [queues.map(({ name }) => name), movingOn.map(({ name }) => name), open ?? closed],
    );
  }
}
