import { waitQueue, type QueueDeclaration } from '../broker/layout';
import { factsOf, unchangeableSettings } from '../broker/queue-facts';
import { EXCLUSIVE_TO_ANOTHER, replyCodeOf, type Topology } from '../broker/topology';
import { brokerWaitsOf, type QueuePlan } from '../delivery/queue-plan';
import { describeError } from '../policy/classify';
import { BrokerProbes, DEFAULT_EXCHANGE, type Right } from './broker-probes';
import type { Topic } from './findings';
import { reportQueueRisks } from './queue-risks';

/** A queue, or a dead-letter queue. One that we only collect from has no declaration. */
export type CheckedQueue = QueuePlan | { name: string; declaration?: QueueDeclaration };

type Need = [right: Right, resource: string, purpose: string];

/** Never throws, so that one queue cannot cost the report on the others. */
export async function checkQueue(
  queue: CheckedQueue,
  topology: Topology,
  brokerMajor: number,
  topic: Topic,
): Promise<void> {
  const { name, declaration } = queue;
  try {
    const needs: Need[] = [['read', name, 'consume it']];
    const existing = await topology.inspect(name);
    if (existing) {
      topic.fine(`exists, with ${existing.ready} ready`);
      await checkArguments(queue, topology, brokerMajor, topic);
    } else if (declaration) {
      topic.fine('does not exist yet, and will be declared');
      needs.push(['configure', name, 'declare it']);
    } else {
      topic.risk('does not exist, so it will be waited for', 'check its name and vhost');
    }
    if ('errors' in queue) needs.push(...(await needsForFailures(queue, topology)));
    await checkRights(needs, new BrokerProbes(topology), topic);
  } catch (error) {
    if (replyCodeOf(error) === EXCLUSIVE_TO_ANOTHER)
      topic.error('it is exclusive to another connection', 'have its owner declare it as shared');
    else topic.error(`cannot be checked: ${describeError(error)}`, "see the broker's log");
  }
}

async function checkArguments(
  queue: CheckedQueue,
  topology: Topology,
  brokerMajor: number,
  topic: Topic,
): Promise<void> {
  // Asking is a declaration, which a queue that we only collect from must never get.
  if (!queue.declaration) return;
  const facts = await factsOf(topology, queue.name);
  if (!facts) return;
  reportQueueRisks(facts, brokerMajor, topic);
  const conflict = 'errors' in queue && unchangeableSettings(facts, queue.declaration);
  if (conflict)
    topic.error(conflict, 'undo the change in the config, or drain and delete the queue');
}

/** What retrying and dead-lettering take, given what is declared already. */
async function needsForFailures(plan: QueuePlan, topology: Topology): Promise<Need[]> {
  const { name, errors } = plan;
  const needs: Need[] = [
    ['write', errors.exchange, 'dead-letter'],
    ['write', DEFAULT_EXCHANGE, 'retry and replay'],
  ];
  if (!(await topology.hasExchange(errors.exchange)))
    needs.push(['configure', errors.exchange, 'declare it']);
  if (!(await topology.inspect(errors.queue)))
    needs.push(['write', errors.queue, 'bind it'], ['read', errors.exchange, 'bind to it']);
  for (const wait of brokerWaitsOf(plan)) {
    const queue = waitQueue(name, wait).name;
    if (!(await topology.inspect(queue)))
      needs.push(['configure', queue, 'declare it'], ['read', queue, 'declare it']);
  }
  return needs;
}

async function checkRights(needs: Need[], probes: BrokerProbes, topic: Topic): Promise<void> {
  for (const [right, resource, purpose] of needs) {
    if ((await probes.has(right, resource)) !== false) continue;
    topic.error(
      `the account lacks the "${right}" right on ${resource}, to ${purpose}`,
      `have its "${right}" pattern match that name, with rabbitmqctl set_permissions`,
    );
  }
}
