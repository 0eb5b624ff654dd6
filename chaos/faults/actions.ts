import { eventually } from '../../test/support/eventually';
import type { Proxy } from '../../test/support/proxy';
import { inTurn } from '../random';
import { leaderOf } from '../rig/management';
import { QUEUES } from '../rig/queues';
import type { Rig } from '../rig/rig';
import type { Fault } from './plan';

const LED_QUEUES = [QUEUES.sales, QUEUES.sales, QUEUES.fifo, QUEUES.flaky];
const USUAL_WATERMARK = '0.4';

export interface Action {
  /** Two faults with one subject never overlap. The whole cluster is one, so it keeps its quorum. */
  subject: string;
  cause: () => Caused | Promise<Caused>;
}

interface Caused {
  victim: string;
  undo: () => unknown;
}

export function actionOf({ kind, victim }: Fault, { instances, nodes, postgres }: Rig): Action {
  const instance = inTurn(instances, victim);
  switch (kind) {
    case 'kill instance':
      return { subject: instance.name, cause: () => kill(instance.name, instance) };
    case 'kill PostgreSQL':
      return { subject: 'database', cause: () => kill('the server', postgres) };
    case 'kill leader':
      return {
        subject: 'cluster',
        async cause() {
          const queue = inTurn(LED_QUEUES, victim);
          const node = await eventually(() => leaderOf(nodes, queue));
          return kill(`${node.nodeName}, which leads ${queue}`, node);
        },
      };
    case 'memory alarm':
      return {
        subject: 'cluster',
        async cause() {
          const { ctl, nodeName } = inTurn(nodes, victim);
          await ctl('set_vm_memory_high_watermark', '0.00001');
          const undo = () => ctl('set_vm_memory_high_watermark', USUAL_WATERMARK);
          return { victim: nodeName, undo };
        },
      };
    case 'cut broker':
      return obstruct(`${instance.name} to RabbitMQ`, instance.toBroker, 'refuse');
    case 'freeze broker':
      return obstruct(`${instance.name} to RabbitMQ`, instance.toBroker, 'freeze');
    case 'cut database':
      return obstruct(`${instance.name} to PostgreSQL`, [instance.toDatabase], 'refuse');
    case 'freeze database':
      return obstruct(`${instance.name} to PostgreSQL`, [instance.toDatabase], 'freeze');
  }
}

async function kill(victim: string, process: Record<'kill' | 'start', () => Promise<void>>) {
  await process.kill();
  return { victim, undo: () => process.start() };
}

function obstruct(link: string, proxies: Proxy[], how: 'refuse' | 'freeze'): Action {
  return {
    subject: link,
    cause() {
      for (const proxy of proxies) proxy[how]();
      return { victim: link, undo: () => proxies.forEach((proxy) => proxy.open()) };
    },
  };
}
