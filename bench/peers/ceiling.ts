import { connect, type Message } from 'amqplib';
import { DatabaseError, Pool } from 'pg';
import { fingerprint, insertOnce, type SaleMessage } from './sale';
import { AMQP_URL, DATABASE_URL, QUEUE, settings } from './settings';

const { prefetch, batchSize, writers } = settings({ prefetch: 4000, batchSize: 1000, writers: 2 });
const pool = new Pool({ connectionString: DATABASE_URL, max: writers });

const UNIQUE_VIOLATION = '23505';
/** No ON CONFLICT, which probes the index twice: the primary key refuses a batch with a repeat. */
const INSERT_BATCH = `
  WITH receipts AS (
    INSERT INTO dlc.receipts (queue, message_id, fingerprint)
    SELECT '${QUEUE}', id, ${fingerprint('name', 'price')}
    FROM (SELECT unnest($1::text[]) AS id, unnest($2::text[]) AS name, unnest($3::text[]) AS price) batch
  )
  INSERT INTO sales (itemname, price) SELECT unnest($2), unnest($3)::numeric`;

async function write(batch: Message[]) {
  const ids = batch.map(({ properties }) => properties.messageId as string);
  const bodies = batch.map(({ content }) => JSON.parse(content.toString()) as SaleMessage);
  const names = bodies.map(({ sale }) => sale.itemName);
  const prices = bodies.map(({ sale }) => sale.price);
  try {
    const values = [ids, names, prices].map(arrayLiteral);
    await pool.query({ name: 'insert-batch', text: INSERT_BATCH, values });
  } catch (error) {
    if (!(error instanceof DatabaseError) || error.code !== UNIQUE_VIOLATION) throw error;
    for (const [index, body] of bodies.entries()) await insertOnce(pool, ids[index], body);
  }
}

/** Faster than pg's own quoting, and the same for text with no control characters. */
function arrayLiteral(texts: string[]) {
  return `{${JSON.stringify(texts).slice(1, -1)}}`;
}

async function main() {
  const channel = await (await connect(AMQP_URL, { noDelay: true })).createChannel();
  const arrived: Message[] = [];
  let writing = 0;
  let acked: Promise<unknown> = Promise.resolve();

  function writeArrived() {
    // A second writer waits for a full batch. Many small ones would cost more than they overlap.
    while (writing < writers && arrived.length >= (writing === 0 ? 1 : batchSize)) {
      const batch = arrived.splice(0, batchSize);
      writing++;
      const written = write(batch).then(() => {
        writing--;
        writeArrived();
      });
      // One ack covers everything before it, so acks go in order.
      acked = Promise.all([acked, written]).then(() => channel.ack(batch.at(-1) as Message, true));
    }
  }

  await channel.prefetch(prefetch);
  await channel.consume(QUEUE, (message) => {
    if (!message) return;
    const waiting = arrived.push(message);
    if (waiting === 1 || waiting === batchSize) setImmediate(writeArrived);
  });
}

void main();
