import { connect, type Message } from 'amqplib';
import { Pool } from 'undici';
import { AMQP_URL, settings } from './settings';

const { queue, url, concurrency, prefetch } = settings({
  queue: '',
  url: '',
  concurrency: 32,
  prefetch: 64,
});

async function main() {
  const { origin, pathname: path } = new URL(url);
  // The pool queues what its connections cannot take yet.
  const pool = new Pool(origin, { connections: concurrency });
  const channel = await (await connect(AMQP_URL, { noDelay: true })).createChannel();

  async function forward(message: Message) {
    const { statusCode, body } = await pool.request({
      method: 'POST',
      path,
      headers: {
        'content-type': message.properties.contentType as string,
        'idempotency-key': message.properties.messageId as string,
      },
      body: message.content,
    });
    await body.dump();
    if (statusCode !== 200) throw new Error(`The sink answered ${statusCode}`);
    channel.ack(message);
  }

  await channel.prefetch(prefetch);
  await channel.consume(queue, (message) => void (message && forward(message)));
}

void main();
