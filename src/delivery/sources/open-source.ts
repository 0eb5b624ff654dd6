import type { Catalogue } from '../../catalogue/catalogue';
import type { CollectPlan, QueueLanePlan } from '../../catalogue/queue-plan';
import { SECOND } from '../../common/duration';
import type { Keyring } from '../../message/content/keyring';
import type { GroupActivity } from '../../parked/activity';
import type { Broker } from '../../platform/broker/broker';
import { START_AGAIN } from '../../platform/broker/intake';
import { joinCollectors, othersConsuming } from '../../platform/broker/other-consumers';
import { afterReturnsOn, queueTypeOf, refuseStream } from '../../platform/broker/queue-type';
import type { Shared } from '../../platform/concurrency/shared';
import { pause, within } from '../../platform/concurrency/time';
import type { Config } from '../../platform/config/schema';
import type { Database } from '../../platform/database/database';
import type { Tallies } from '../../platform/stats/tallies';
import { asHold } from '../batch';
import type { DeadLettering } from '../dead-lettering';
import type { Standstill } from '../feed';
import type { ReplayOutcomes } from '../replay-outcomes';
import type { Lane } from '../session';
import { BrokerSource } from './broker-source';
import type { Source } from './source';

export interface Surroundings {
  broker: Broker;
  database: Database;
  catalogue: Catalogue;
  activity: GroupActivity;
  replays: ReplayOutcomes;
  deadLettering: DeadLettering;
  keyring: Keyring;
  tallies: Tallies;
  config: Config;
  /** Fails while PostgreSQL would not take a FIFO queue's messages. */
  parkable: Shared<void>;
}

const ABSENT: Standstill = { state: 'idle', reason: 'waiting for the queue to exist' };
const SOMEONE_ELSES: Standstill = {
  state: 'idle',
  reason:
    'not collected from, as someone else consumes it and it may be a work queue; set "shared: true" to collect all the same',
};
const LOOK_FOR_OTHERS_EVERY = SECOND;

/**
 * A FIFO queue's messages cannot be replaced by copies, so each return spends a delivery. They are
 * therefore left in the broker while PostgreSQL would not take them.
 */
export async function openForParking(
  plan: QueueLanePlan,
  around: Surroundings,
): Promise<Source | Standstill> {
  const { broker, catalogue } = around;
  await catalogue.confirm(plan.name);
  const exits = catalogue.exitsOf(plan.queue);
  const afterReturns = await exits.declare();
  try {
    await within(SECOND, around.parkable.get());
  } catch (error) {
    return { state: 'holding', reason: `Messages cannot be parked: ${asHold(error).message}` };
  }
  return new BrokerSource(plan, await broker.consuming.channel(), afterReturns, {
    ...around,
    exits,
  });
}

export async function openDeadLetterQueue(
  plan: CollectPlan,
  lane: Lane,
  around: Surroundings,
): Promise<Source | Standstill> {
  const { name, declaration, mustBeAlone } = plan;
  const { broker, catalogue } = around;
  const { topology, consuming } = broker;
  await catalogue.confirm(name);
  const ownership = declaration && (await topology.ensureQueue(declaration));
  if (!ownership && !(await topology.inspect(name))) return ABSENT;
  const type = ownership === 'ours' ? 'quorum' : await queueTypeOf(topology, name);
  refuseStream(name, type);
  if (mustBeAlone && (await othersConsuming(topology, name)) > 0) return SOMEONE_ELSES;

  // A dead-letter queue that was deleted has lost its bindings.
  for (const queue of catalogue.queues.filter(({ errors }) => errors.queue === name))
    await catalogue
      .exitsOf(queue)
      .errorRoute.get()
      .catch(() => undefined);

  const roll = mustBeAlone ? await joinCollectors(consuming, name) : undefined;
  const source = new BrokerSource(plan, await consuming.channel(), afterReturnsOn(type), {
    ...around,
    exits: undefined,
  });
  source.closed.addEventListener('abort', () => void roll?.close().catch(() => undefined));
  if (mustBeAlone) void leaveToOthers(source, roll ? 0 : 1, lane, broker);
  return source;
}

/**
 * Closes the source if the queue's own consumer turns up later. It looks only while messages are
 * being stored, and must see that consumer twice, as ours count double while they change prefetch.
 */
async function leaveToOthers(
  source: Source,
  oursOffRoll: number,
  { plan, tally }: Lane,
  { topology }: Broker,
): Promise<void> {
  for (let sightings = 0, acked = tally.acked; !source.closed.aborted;) {
    await pause(LOOK_FOR_OTHERS_EVERY, source.closed);
    if (sightings === 0 && acked === tally.acked) continue;
    acked = tally.acked;
    const others = await othersConsuming(topology, plan.name).catch(() => 0);
    sightings = others > oursOffRoll ? sightings + 1 : 0;
    if (sightings === 2) await source.close(START_AGAIN);
  }
}
