import type { Channel, Message as Raw } from 'amqplib';

/** Others may take the messages that were counted, so they are waited for only this long. */
const ARRIVAL_TIMEOUT = 200;

/** Large messages can follow a small first one. Only past this many times the limit do they go back. */
const OVERSHOOT = 4;

export interface PullRequest {
  max: number;
  maxBytes: number;
  /** How long to wait for a first message. */
  wait: number;
  cancelled: AbortSignal;
}

/**
 * Takes up to `max` messages and leaves them unacked. It asks for no more than it will use: the rest
 * belong to other consumers, and handing one back would count as a delivery.
 */
export async function pull(
  channel: Channel,
  queue: string,
  { max, maxBytes, wait, cancelled }: PullRequest,
): Promise<Raw[]> {
  const got = await channel.get(queue);
  if (!got && wait <= 0) return [];
  const first: Raw | undefined =
    got || (await consume(channel, queue, 1, maxBytes, wait, cancelled))[0];
  if (!first) return [];

  const { messageCount: ready } = got ? got.fields : await channel.checkQueue(queue);
  const size = first.content.length;
  const count = Math.min(max - 1, ready, Math.floor(maxBytes / (size + 1)) - 1);
  return count > 0
    ? [first, ...(await consume(channel, queue, count, maxBytes, ARRIVAL_TIMEOUT, cancelled))]
    : [first];
}

/**
 * Resolves once the broker has the ack, so that a crash after that brings no second copy. An ack has
 * no reply, but a channel answers in order.
 */
export async function ackPulled(channel: Channel, raws: Raw[]): Promise<void> {
  const last = raws.at(-1);
  if (!last) return;
  try {
    channel.ack(last, true);
    await channel.prefetch(1);
  } catch {
    // The channel has closed, so these may come a second time, under the same ids.
  }
}

async function consume(
  channel: Channel,
  queue: string,
  count: number,
  maxBytes: number,
  timeout: number,
  cancelled: AbortSignal,
): Promise<Raw[]> {
  const taken: Raw[] = [];
  const tooMuch: Raw[] = [];
  let bytes = 0;
  let finish = (): void => undefined;
  const finished = new Promise<void>((resolve) => (finish = resolve));
  const timer = setTimeout(finish, cancelled.aborted ? 0 : timeout);
  cancelled.addEventListener('abort', finish);
  channel.on('close', finish);

  try {
    await channel.prefetch(count);
    const { consumerTag } = await channel.consume(queue, (raw) => {
      if (!raw) return finish();
      if (bytes < OVERSHOOT * maxBytes) taken.push(raw);
      else tooMuch.push({ ...raw, content: Buffer.alloc(0) });
      bytes += raw.content.length;
      if (count > 1) timer.refresh();
      if (taken.length + tooMuch.length === count) finish();
    });
    await finished;
    await channel.cancel(consumerTag);
    for (const raw of tooMuch) channel.nack(raw);
    return taken;
  } finally {
    clearTimeout(timer);
    cancelled.removeEventListener('abort', finish);
    channel.off('close', finish);
  }
}
