import type { UsedQueue } from '../../monitoring/risks/used-queues';
import { replayExchange } from '../../platform/broker/keyed-publisher';
import { collectorRoll, pauseMarker, type ErrorRoute } from '../../platform/broker/layout';
import { ACCESS_REFUSED, replyCodeOf, type Topology } from '../../platform/broker/topology';
import { BrokerProbes, DEFAULT_EXCHANGE, type Right } from './broker-probes';
import type { Topic } from './findings';

type Need = [right: Right, resource: string, purpose: string];

/** Names each right that the account needs for a queue and lacks, given what is declared already. */
export async function checkRights(
  { name, declaration, errors, mustBeAlone }: UsedQueue,
  exists: boolean,
  topology: Topology,
  topic: Topic,
): Promise<void> {
  const needs: Need[] = [['read', name, 'consume it']];
  if (declaration && !exists) needs.push(['configure', name, 'declare it']);
  if (errors) needs.push(...(await needsForFailures(errors, topology)));

  const probes = new BrokerProbes(topology);
  for (const need of needs) {
    if ((await probes.has(need[0], need[1])) === false) topic.error(...lacking(need));
  }

  // The service does without these, less well.
  const wants: Need[] = [];
  if (errors) {
    wants.push(
      ['configure', pauseMarker(name), 'keep a pause while PostgreSQL is out'],
      ['configure', replayExchange(name), 'replay under any routing key'],
    );
  }
  if (mustBeAlone)
    wants.push(['configure', collectorRoll(name), "tell its own consumers from other people's"]);
  for (const want of wants) {
    if ((await probes.has(want[0], want[1])) === false) topic.risk(...lacking(want));
  }
}

async function needsForFailures(errors: ErrorRoute, topology: Topology): Promise<Need[]> {
  const needs: Need[] = [
    ['write', errors.exchange, 'dead-letter'],
    ['write', DEFAULT_EXCHANGE, 'send and replay'],
  ];
  if (!(await unlessRefused(topology.hasExchange(errors.exchange))))
    needs.push(['configure', errors.exchange, 'declare it']);
  if (!(await unlessRefused(topology.inspect(errors.queue))))
    needs.push(['write', errors.queue, 'bind it'], ['read', errors.exchange, 'bind to it']);
  return needs;
}

function lacking([right, resource, purpose]: Need): [text: string, fix: string] {
  return [
    `the account lacks the "${right}" right on ${resource}, to ${purpose}`,
    `have its "${right}" pattern match that name, with rabbitmqctl set_permissions`,
  ];
}

/** From RabbitMQ 4.2.6, even asking whether a name exists needs some right on it. */
export function unlessRefused<Value>(lookUp: Promise<Value>): Promise<Value | null> {
  return lookUp.catch((error: unknown) => {
    if (replyCodeOf(error) === ACCESS_REFUSED) return null;
    throw error;
  });
}
