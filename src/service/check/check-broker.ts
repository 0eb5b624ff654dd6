import { assess, type Assessment } from '../../monitoring/risks/assess';
import type { UsedQueue } from '../../monitoring/risks/used-queues';
import { Connection } from '../../platform/broker/connection';
import { Management } from '../../platform/broker/management/management';
import { Topology } from '../../platform/broker/topology';
import { withoutLogin } from '../../platform/config/environment';
import { describeError } from '../../policy/classify';
import { checkQueue } from './check-queue';
import type { Findings, Topic } from './findings';

const UNSEEN =
  'policies were not seen, and one can drop messages from any queue below; nor were bindings, or the arguments of collected queues';

/** Reaches every node, and checks the queues through the first that answers. */
export async function checkBroker(
  urls: string[],
  managementUrl: string | undefined,
  queues: UsedQueue[],
  findings: Findings,
): Promise<void> {
  const topic = findings.about('RabbitMQ');
  let areQueuesChecked = false;
  for (const url of urls) {
    const connection = new Connection([url], 'checking');
    const management = new Management(managementUrl, [url], connection);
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
      if (areQueuesChecked) continue;
      areQueuesChecked = true;
      const assessments = await readPolicies(management, queues, version, topic);
      const topology = new Topology(connection);
      for (const queue of queues) {
        const assessment = assessments?.get(queue.name);
        await checkQueue(queue, { topology, version, assessment }, findings.about(queue.name));
      }
    } finally {
      await Promise.all([management.close(), connection.stop()]);
    }
  }
}

async function readPolicies(
  management: Management,
  queues: UsedQueue[],
  version: string,
  topic: Topic,
): Promise<Map<string, Assessment> | undefined> {
  const { api } = management;
  if (!api) {
    topic.note(`DLC_MANAGEMENT_URL is not set, so ${UNSEEN}`);
    return undefined;
  }
  try {
    const survey = await management.survey();
    if (!survey) throw new Error(management.problem);
    const assessments = await assess(queues, { api, survey, version });
    topic.fine(`read the policies from ${api.address}`);
    if (management.problem)
      topic.risk(
        `the service cannot rely on the management API, as ${management.problem}`,
        'see what loads the broker',
      );
    return assessments;
  } catch (error) {
    topic.error(
      `cannot read the management API at ${api.address}: ${describeError(error)}`,
      'correct DLC_MANAGEMENT_URL, or its account',
    );
    topic.note(UNSEEN);
    return undefined;
  }
}
