import { Connection } from '../broker/connection';
import { waitQueue, type QueueDeclaration } from '../broker/layout';
import { factsOf, unchangeableSettings } from '../broker/queue-facts';
import { Topology } from '../broker/topology';
import { withoutLogin } from '../config/environment';
import { brokerWaitsOf, type QueuePlan } from '../delivery/queue-plan';
import { BrokerProbes, DEFAULT_EXCHANGE, type Right } from './broker-probes';
import type { Findings, Topic } from './findings';
import { reportQueueRisks } from './queue-risks';

/** A queue, or a dead-letter queue. */
type Checked = QueuePlan | { name: string; declaration?: QueueDeclaration };

export async function checkBroker(
  urls: string[],
  plans: Checked[],
  findings: Findings,
): Promise<void> {
  const topic = findings.about('RabbitMQ');
  let checkedQueues = false;
  for (const url of urls) {
    const connection = new Connection([url], 'checking');
    try {
      await connection.start();
      const { problem, version } = connection;
      if (problem) {
        topic.error(
          `cannot reach ${withoutLogin(url)}: ${problem}`,
          'start it, or correct AMQP_URL',
        );
        continue;
      }
      topic.fine(`reached ${withoutLogin(url)}, version ${version}`);
      if (checkedQueues) continue;
      checkedQueues = true;
      for (const plan of plans) {
        await checkQueue(
          plan,
          new Topology(connection),
          parseInt(version),
          findings.about(plan.name),
        );
      }
    } finally {
      await connection.stop();
    }
  }
}

async function checkQueue(
  plan: Checked,
  topology: Topology,
  major: number,
  topic: Topic,
): Promise<void> {
  const { name, declaration } = plan;
  const probes = new BrokerProbes(topology);
  const needs: [Right, string, string][] = [['read', name, 'consume it']];

  const existing = await topology.inspect(name);
  if (existing) {
    topic.fine(`exists, with ${existing.ready} ready`);
    // Asking is a declaration, which a queue that we only collect from must never get.
    const facts = declaration && (await factsOf(topology, name));
    if (facts) reportQueueRisks(facts, major, topic);
    const conflict = facts && 'errors' in plan && unchangeableSettings(facts, declaration);
    if (conflict) topic.error(conflict, 'set it back, or use a new queue');
  } else if (declaration) {
    topic.fine('does not exist yet, and will be declared');
    needs.push(['configure', name, 'declare it']);
  } else {
    topic.risk('does not exist, so it will be waited for', 'check its name and vhost');
  }

  if ('errors' in plan) {
    const { errors } = plan;
    needs.push(
      ['write', errors.exchange, 'dead-letter'],
      ['write', DEFAULT_EXCHANGE, 'retry and replay'],
    );
    if (!(await topology.hasExchange(errors.exchange)))
      needs.push(['configure', errors.exchange, 'declare it']);
    if (!(await topology.inspect(errors.queue)))
      needs.push(['write', errors.queue, 'bind it'], ['read', errors.exchange, 'bind to it']);
    for (const wait of brokerWaitsOf(plan)) {
      const queue = waitQueue(name, wait).name;
      if (!(await topology.inspect(queue)))
        needs.push(['configure', queue, 'declare it'], ['read', queue, 'declare it']);
    }
  }

  for (const [right, resource, purpose] of needs) {
    if ((await probes.has(right, resource)) !== false) continue;
    topic.error(
      `the account lacks the "${right}" right on ${resource}, to ${purpose}`,
      `have its "${right}" pattern match that name, with rabbitmqctl set_permissions`,
    );
  }
}
