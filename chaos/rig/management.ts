import type { LocalRabbit } from '../../src/service/local-servers';

const TIMEOUT = 10_000;

interface BrokerQueue {
  name: string;
  type: string;
  leader?: string;
  online?: string[];
}

/** Asks the management API of the first node that answers. */
export async function askBroker<Answer>(nodes: LocalRabbit[], path: string) {
  let failure: unknown;
  for (const { managementUrl, user, password } of nodes) {
    try {
      const answer = await fetch(`${managementUrl}/api/${path}`, {
        headers: { authorization: `Basic ${btoa(`${user}:${password}`)}` },
        signal: AbortSignal.timeout(TIMEOUT),
      });
      if (!answer.ok) throw new Error(`RabbitMQ answered ${answer.status} to ${path}`);
      return (await answer.json()) as Answer;
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}

export async function leaderOf(nodes: LocalRabbit[], queue: string) {
  const { leader } = await askBroker<BrokerQueue>(nodes, `queues/%2F/${queue}`);
  const node = nodes.find(({ nodeName }) => nodeName === leader);
  if (!node) throw new Error(`${queue} has no leader`);
  return node;
}

/** Throws unless every quorum queue has a running member on every node. */
export async function assertReplicated(nodes: LocalRabbit[]) {
  const queues = await askBroker<BrokerQueue[]>(nodes, 'queues');
  const short = queues.filter(
    ({ type, online }) => type === 'quorum' && online?.length !== nodes.length,
  );
  if (short.length > 0)
    throw new Error(`not on every node: ${short.map(({ name }) => name).join(', ')}`);
}
