import { Pool } from 'undici';
import type { Queue } from '../../../src/queues/api';
import type { ReceiveResult } from '../../../src/queues/rest/api';
import type { Service } from '../../../test/support/service';
import type { Arena } from '../../harness/arena';
import { validSale } from '../../harness/messages';
import { BATCH, groupOf, idOf, WORKERS, type QueueClient } from './workload';

const PATH = '/api/queues/bench';

/** Makes a queue on the service, and uses it over one kept-alive connection for each worker. */
export async function restQueue(
  arena: Arena,
  service: Service,
  fifo = false,
): Promise<QueueClient> {
  const pool = new Pool(service.url, { connections: WORKERS });
  arena.stage.onClose(() => pool.destroy());
  const call = async (method: string, path: string, request?: object) => {
    const { statusCode, body } = await pool.request({
      method,
      path: PATH + path,
      headers: { 'content-type': 'application/json' },
      body: request && JSON.stringify(request),
    });
    if (statusCode === 200) return body.json();
    throw new Error(`${method} ${PATH}${path} answered ${statusCode}: ${await body.text()}`);
  };

  await call('PUT', '', { fifo, ackTimeout: '1h' });
  return {
    async send(_, indexes) {
      const messages = indexes.map((index) => ({
        id: idOf(index),
        body: validSale(index),
        groupId: fifo ? groupOf(index) : undefined,
      }));
      await call('POST', '/messages', { messages });
    },
    async receive() {
      return ((await call('POST', '/receive', { max: BATCH, wait: 20 })) as ReceiveResult).messages;
    },
    async ack(_, taken) {
      await call('POST', '/ack', { locks: taken.map(({ lock }) => lock) });
    },
    async left() {
      const { ready, locked, retrying, deadLetters } = (await call('GET', '')) as Queue;
      return [ready, locked, retrying, deadLetters].reduce<number>((sum, n) => sum + (n ?? NaN), 0);
    },
  };
}
