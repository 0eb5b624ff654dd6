import { Pool } from 'pg';
import { BrokerAsPromised, withDefaultConfig } from 'rascal';
import { insertOnce, type SaleMessage } from './sale';
import { AMQP_URL, DATABASE_URL, QUEUE, settings } from './settings';

const { prefetch, connections } = settings({ prefetch: 1000, connections: 48 });

async function main() {
  const pool = new Pool({ connectionString: DATABASE_URL, max: connections });
  const socketOptions = { noDelay: true, timeout: 10_000 };
  const broker = await BrokerAsPromised.create(
    withDefaultConfig({
      vhosts: {
        bench: {
          connection: { url: AMQP_URL, socketOptions },
          queues: { [QUEUE]: { assert: false } },
          subscriptions: { sales: { queue: QUEUE, prefetch } },
        },
      },
    }),
  );
  const subscription = await broker.subscribe('sales');
  subscription.on('message', ({ properties }, content: SaleMessage, ackOrNack) => {
    // A failed insert is left unhandled: it ends the process, and with it the run.
    void insertOnce(pool, properties.messageId, content).then(() => ackOrNack());
  });
}

void main();
