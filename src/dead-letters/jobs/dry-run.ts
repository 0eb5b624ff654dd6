import { Injectable } from '@nestjs/common';
import { Catalogue } from '../../catalogue/catalogue';
import type { QueuePlan } from '../../catalogue/queue-plan';
import { SECOND } from '../../common/duration';
import { Keyring } from '../../message/content/keyring';
import { IS_AWAITED_BY_GROUP } from '../../parked/groups';
import { Broker } from '../../platform/broker/broker';
import { within } from '../../platform/concurrency/time';
import { Database } from '../../platform/database/database';
import { Parameters } from '../../platform/database/parameters';
import { describeError } from '../../policy/classify';
import { ID_REUSED } from '../../policy/errors';
import { MessageView } from '../message-view';
import { walkOriginals, type Original } from '../originals';
import { Replayer } from '../replay/replayer';
import { select, type Selection } from '../selection';
import type { DryRun, JobOrder } from './api';
import { Destinations } from './destinations';
import { Repair } from './repair';
import { withUsedIds } from './used-ids';

const MAX_EXAMINED = 250_000;
/** Of those that would work, and as many again of those that would not. */
const SAMPLES = 3;

type Findings = Pick<DryRun, 'examined' | 'unfit' | 'valid' | 'usedIds' | 'samples'>;
type Group = Pick<DryRun, 'editedBefore' | 'freedGroups'> & { queue: string | null; count: number };

const WAS_EDITED = `letter.replays > 0 AND EXISTS (
  SELECT FROM dlc.replays WHERE dead_letter_id = letter.id AND body IS NOT NULL)`;
const ID_HAS_A_ROW = 'This id was already used, so no row would be written; ask for a new id';

/** Says what a job would do, and changes nothing. */
@Injectable()
export class DryRunner {
  constructor(
    private readonly database: Database,
    private readonly broker: Broker,
    private readonly destinations: Destinations,
    private readonly catalogue: Catalogue,
    private readonly keyring: Keyring,
    private readonly view: MessageView,
    private readonly replayer: Replayer,
  ) {}

  async run(order: JobOrder): Promise<DryRun> {
    if (order.destination) this.replayer.checkDestination(order.destination);
    const [newest] = await this.database.query<{ id: string | null; now: Date }>(
      'SELECT max(id) AS id, now()::timestamptz(3) FROM dlc.dead_letters',
    );
    // These keep out of the job whatever arrives, or is restored or fails again, after this count.
    const filter = {
      ...order.filter,
      upTo: order.filter.upTo ?? newest?.id ?? '0',
      unchangedSince: order.filter.unchangedSince ?? newest?.now.toISOString(),
    };
    const selection = await select(this.database, filter);

    const parameters = new Parameters();
    const destination = `coalesce(${parameters.add(order.destination)}::text, queue)`;
    const isUnedited = order.action === 'replay' && order.patch === undefined;
    // A group moves on when its dead letter is closed, or goes to another queue.
    const leavesGroup = order.action === 'discard' ? 'true' : `${destination} <> queue`;
    const groups = await this.database.query<Group>(
      `SELECT ${destination} AS queue, count(*)::int,
              count(*) FILTER (WHERE ${isUnedited} AND ${WAS_EDITED})::int AS "editedBefore",
              count(*) FILTER (WHERE ${leavesGroup} AND ${IS_AWAITED_BY_GROUP})::int AS "freedGroups"
       FROM dlc.dead_letters letter WHERE ${selection(parameters)} GROUP BY 1 ORDER BY 2 DESC`,
      parameters.values,
    );
    const destinations: DryRun['destinations'] = [];
    for (const { queue, count } of order.action === 'replay' ? groups : []) {
      destinations.push({ queue, count, problem: await this.problemWith(queue) });
    }
    const canValidate = destinations.some(({ queue }) => this.validatorOf(queue));
    const sumOf = (field: Exclude<keyof Group, 'queue'>): number =>
      groups.reduce((sum, group) => sum + group[field], 0);
    const total = sumOf('count');
    return {
      dryRun: true,
      total,
      filter: { ...filter, atMost: total },
      editedBefore: sumOf('editedBefore'),
      freedGroups: sumOf('freedGroups'),
      destinations,
      ...(await this.examine(order, selection, canValidate)),
    };
  }

  private async examine(
    order: JobOrder,
    selection: Selection,
    canValidate: boolean,
  ): Promise<Findings> {
    let limit = order.patch !== undefined || canValidate ? MAX_EXAMINED : SAMPLES;
    const repair = new Repair(order, this.keyring);
    const good: DryRun['samples'] = [];
    const bad: DryRun['samples'] = [];
    const counts = { examined: 0, unfit: 0, valid: 0, usedIds: 0 };
    const keepsIds = order.action === 'replay' && !order.newId;

    for await (const originals of walkOriginals(this.database, selection)) {
      const used = keepsIds
        ? await withUsedIds(this.database, originals, order.destination)
        : undefined;
      // Once some ids prove to be used, a few samples would not say how many.
      if (used?.size) limit = MAX_EXAMINED;
      for (const original of originals.slice(0, limit - counts.examined)) {
        const validate = this.validatorOf(order.destination ?? original.queue);
        // Sales requests have their receipts under another queue's name, so only the error tells.
        const isIdUsed =
          used && (used.has(original.id) || (!validate && original.error === ID_REUSED));
        const { body, verdict, problem } = tryOut(original, repair, validate, isIdUsed);
        if (isIdUsed) counts.usedIds++;
        counts.examined++;
        if (verdict) counts[verdict]++;
        const samples = problem === null ? good : bad;
        if (samples.length === SAMPLES) continue;
        samples.push({
          id: original.id,
          before: this.view.sample(original),
          after: verdict === 'unfit' ? null : this.view.sample(original, body),
          problem: problem && this.view.error(problem),
        });
      }
      if (counts.examined === limit) break;
    }
    return { ...counts, valid: canValidate ? counts.valid : null, samples: [...good, ...bad] };
  }

  private validatorOf(queue: string | null): QueuePlan['validate'] {
    return queue === null ? undefined : this.catalogue.get(queue)?.validate;
  }

  private async problemWith(queue: string | null): Promise<string | null> {
    if (queue === null) return 'the origin is unknown, so name a destination';
    const obstacle = this.destinations.obstacleAt(queue);
    if (obstacle) return `the job would wait: ${obstacle}`;
    const exists = await within(SECOND, this.broker.topology.inspect(queue)).catch(() => true);
    return exists ? null : 'the queue does not exist';
  }
}

function tryOut(
  original: Original,
  repair: Repair,
  validate: QueuePlan['validate'],
  isIdUsed = false,
): { body?: Buffer; verdict?: 'unfit' | 'valid'; problem: string | null } {
  let body: Buffer | undefined;
  try {
    body = repair.bodyOf(original);
  } catch (error) {
    return { verdict: 'unfit', problem: describeError(error) };
  }
  try {
    validate?.(body ? { body } : repair.contentOf(original));
    if (isIdUsed) return { body, problem: ID_HAS_A_ROW };
    return { body, verdict: validate && 'valid', problem: null };
  } catch (error) {
    return { body, problem: describeError(error) };
  }
}
