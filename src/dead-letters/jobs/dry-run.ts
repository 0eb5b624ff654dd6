import { Injectable } from '@nestjs/common';
import { Catalogue } from '../../catalogue/catalogue';
import type { QueuePlan } from '../../catalogue/queue-plan';
import { SECOND } from '../../common/duration';
import { Keyring } from '../../message/content/keyring';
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

const MAX_EXAMINED = 250_000;
/** Of those that would work, and as many again of those that would not. */
const SAMPLES = 3;

type Findings = Pick<DryRun, 'examined' | 'unfit' | 'valid' | 'samples'>;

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
    const [newest] = await this.database.query<{ id: string | null }>(
      'SELECT max(id) AS id FROM dlc.dead_letters',
    );
    const filter = { ...order.filter, upTo: order.filter.upTo ?? newest?.id ?? '0' };
    const selection = await select(this.database, filter);

    const parameters = new Parameters();
    const groups = await this.database.query<{ queue: string | null; count: number }>(
      `SELECT coalesce(${parameters.add(order.destination)}::text, queue) AS queue, count(*)::int
       FROM dlc.dead_letters letter WHERE ${selection(parameters)} GROUP BY 1 ORDER BY 2 DESC`,
      parameters.values,
    );
    const destinations: DryRun['destinations'] = [];
    for (const group of order.action === 'replay' ? groups : []) {
      destinations.push({ ...group, problem: await this.problemWith(group.queue) });
    }
    const canValidate = destinations.some(({ queue }) => this.validatorOf(queue));
    const total = groups.reduce((sum, { count }) => sum + count, 0);
    return {
      dryRun: true,
      total,
      filter,
      destinations,
      ...(await this.examine(order, selection, canValidate)),
    };
  }

  private async examine(
    order: JobOrder,
    selection: Selection,
    canValidate: boolean,
  ): Promise<Findings> {
    const limit = order.patch !== undefined || canValidate ? MAX_EXAMINED : SAMPLES;
    const repair = new Repair(order, this.keyring);
    const good: DryRun['samples'] = [];
    const bad: DryRun['samples'] = [];
    const counts = { examined: 0, unfit: 0, valid: 0 };

    for await (const originals of walkOriginals(this.database, selection)) {
      for (const original of originals.slice(0, limit - counts.examined)) {
        const { body, verdict, problem } = tryOut(
          original,
          repair,
          this.validatorOf(order.destination ?? original.queue),
        );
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
): { body?: Buffer; verdict?: 'unfit' | 'valid'; problem: string | null } {
  let body: Buffer | undefined;
  try {
    body = repair.bodyOf(original);
  } catch (error) {
    return { verdict: 'unfit', problem: describeError(error) };
  }
  try {
    if (original.error === ID_REUSED && !body && !repair.givesNewIds)
      throw new Error(`${ID_REUSED}; ask for a new id`);
    validate?.(body ? { body } : repair.contentOf(original));
    return { body, verdict: validate && 'valid', problem: null };
  } catch (error) {
    return { body, problem: describeError(error) };
  }
}
