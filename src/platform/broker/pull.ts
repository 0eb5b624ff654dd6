import type { Channel, Message as Raw } from 'amqplib';
import { onTimeoutOrCancel } from '../concurrency/time';

/** Others may take the messages that were counted, so they are waited for only this long. */
const ARRIVAL_TIMEOUT = 200;

/**
 * The count to take is guessed from the first message's size. If later ones are much larger, those
 * past this many times `maxBytes` go to `onTooMuch`.
 */
const OVERSHOOT = 4;

export interface PullRequest {
  max: number;
  maxBytes: number;
  /** How long to wait for a first message. */
  wait: number;
  cancelled: AbortSignal;
  /** Takes care of a message that there is no room for, which is then acked. */
  onTooMuch: (raw: Raw) => Promise<void>;
}

/**
 * Takes up to `max` messages and leaves them unacked. It asks for no more than it will use: the rest
 * belong to other consumers, and handing one back would count as a delivery.
 */
export async function pull(channel: Channel, queue: string, request: PullRequest): Promise<Raw[]> {
  const { max, maxBytes, wait } = request;
  const got = await channel.get(queue);
  if (!got && wait <= 0) return [];
  const first: Raw | undefined = got || (await consume(channel, queue, 1, wait, request))[0];
  if (!first) return [];

  const { messageCount: ready } = got ? got.fields : await channel.checkQueue(queue);
  const size = first.content.length;
  const count = Math.min(max - 1, ready, Math.floor(maxBytes / (size + 1)) - 1);
  return count > 0
    ? [first, ...(await consume(channel, queue, count, ARRIVAL_TIMEOUT, request))]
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

/** Resolves to its ack or nack. Call that after the cancel, or the broker would send another. */
function replace(
  channel: Channel,
  raw: Raw,
  onTooMuch: PullRequest['onTooMuch'],
): Promise<() => void> {
  const tag = { fields: raw.fields } as Raw;
  return onTooMuch(raw).then(
    () => () => channel.ack(tag),
    () => () => channel.nack(tag),
  );
}

async function consume(
  channel: Channel,
  queue: string,
  count: number,
  timeout: number,
  { maxBytes, cancelled, onTooMuch }: PullRequest,
): Promise<Raw[]> {
  const taken: Raw[] = [];
  const tooMuch: Promise<() => void>[] = [];
  let bytes = 0;
  let finish = (): void => undefined;
  const finished = new Promise<void>((resolve) => (finish = resolve));
  const limit = onTimeoutOrCancel(cancelled.aborted ? 0 : timeout, cancelled, finish);
  channel.on('close', finish);

  try {
    await channel.prefetch(count);
    const { consumerTag } = await channel.consume(queue, (raw) => {
      if (!raw) return finish();
      if (bytes < OVERSHOOT * maxBytes) taken.push(raw);
      else tooMuch.push(replace(channel, raw, onTooMuch));
      bytes += raw.content.length;
      if (count > 1) limit.timer.refresh();
      if (taken.length + tooMuch.length === count) finish();
    });
    await finished;
    await channel.cancel(consumerTag);
    for (const settle of await Promise.all(tooMuch)) settle();
    return taken;
  } finally {
    limit.clear();
    channel.off('close', finish);
  }
}
