import { Connection } from '../broker/connection';
import { Topology } from '../broker/topology';
import { withoutLogin } from '../config/environment';
import { checkQueue, type CheckedQueue } from './check-queue';
import type { Findings } from './findings';

/** Reaches every node, and checks the queues through the first that answers. */
export async function checkBroker(
  urls: string[],
  queues: CheckedQueue[],
  findings: Findings,
): Promise<void> {
  const topic = findings.about('RabbitMQ');
  const unchecked = [...queues];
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
      const topology = new Topology(connection);
      for (const queue of unchecked.splice(0))
        await checkQueue(queue, topology, parseInt(version), findings.about(queue.name));
    } finally {
      await connection.stop();
    }
  }
}
