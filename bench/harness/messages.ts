import { randomUUID } from 'node:crypto';
import type { ConfirmChannel, MessagePropertyHeaders } from 'amqplib';
import { sale } from '../../test/support/stage';

const UNCONFIRMED_COUNT = 2000;
const UNCONFIRMED_BYTES = 16_000_000;

/** Each has its own name, so that a sale stored twice shows. */
export function validSale(index: number) {
  return sale(`item-${index}`, `${index % 1000}.10`);
}

export function publish(
  channel: ConfirmChannel,
  queue: string,
  body: string,
  headers?: MessagePropertyHeaders,
) {
  channel.sendToQueue(queue, Buffer.from(body), {
    persistent: true,
    contentType: 'application/json',
    messageId: randomUUID(),
    headers,
  });
}

/** Resolves once the broker has confirmed them all. */
export async function publishBacklog(
  channel: ConfirmChannel,
  queue: string,
  count: number,
  bodyOf: (index: number) => string,
  headersOf?: (index: number) => MessagePropertyHeaders,
) {
  let bytes = 0;
  for (let index = 0; index < count; index++) {
    const body = bodyOf(index);
    publish(channel, queue, body, headersOf?.(index));
    bytes += body.length;
    if ((index + 1) % UNCONFIRMED_COUNT === 0 || bytes > UNCONFIRMED_BYTES) {
      await channel.waitForConfirms();
      bytes = 0;
    }
  }
  await channel.waitForConfirms();
}

export function scaled(size: number, scale: number) {
  return Math.ceil(size * scale);
}
