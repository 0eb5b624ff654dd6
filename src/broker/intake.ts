import { setMaxListeners } from 'node:events';
import type { Channel, Message as Raw } from 'amqplib';
import { atMost } from '../concurrency/time';
import { SECOND } from '../config/duration';
import { Acks } from './acks';

/** The bodies that one queue may have in memory. */
export const MAX_BYTES_IN_HAND = 16 * 1024 * 1024;
/** The reason for closing a channel when nothing is wrong, and the next should open at once. */
export const START_AGAIN = new Error('starting again');
/** Until the size of the messages is known. */
const FIRST_PREFETCH = 2;
/** Prefetch grows again after this many messages in a row that are smaller. */
const SIZE_MEMORY = 50;

/**
 * The life of one consuming channel. A delivery can only be settled on the channel that it came on,
 * so when this ends, everything in hand is abandoned and the broker delivers it again.
 *
 * AMQP limits deliveries by count alone. To bound bytes too, prefetch follows the size of recent
 * messages, and what arrives over the budget is handed straight back.
 *
 * To keep order, nothing is handed back singly and prefetch never changes, since the broker queues
 * returns behind earlier returns. What is over the budget is left unacked, and comes again when the
 * channel closes.
 */
export class Intake {
  private readonly closing = new AbortController();
  /** Fires when the channel is gone. Its reason says why. */
  readonly closed = this.closing.signal;
  private readonly acks: Acks;
  private bytesInHand = 0;
  private largest = 0;
  private sinceLargest = 0;
  private overBudget = false;
  private stopped = false;
  private consumerTag: string | undefined;
  private prefetch = 0;
  private lastAckAt = 0;
  private adjusting: Promise<void> | undefined;

  constructor(
    private readonly channel: Channel,
    private readonly queue: string,
    private readonly maxPrefetch: number,
    private readonly keepsOrder: boolean,
    private readonly onMessage: (raw: Raw) => void,
  ) {
    // A larger prefetch takes longer to run dry: 100 ms for 3,000.
    this.acks = new Acks(channel, Math.max(maxPrefetch / 30, 10));
    setMaxListeners(0, this.closed);
    channel.on('error', (error: Error) => this.closing.abort(error));
    channel.on('close', () => this.closing.abort(new Error('the connection was lost')));
  }

  get unacked(): number {
    return this.acks.count;
  }

  /** Whether it is the messages in hand that keep more from coming. */
  get isFull(): boolean {
    return this.overBudget || (!this.adjusting && this.unacked >= this.prefetch);
  }

  async start(): Promise<void> {
    await this.adjust();
    this.closed.throwIfAborted();
  }

  /** Takes no more messages. Those in hand can still be settled. */
  async stopTaking(): Promise<void> {
    // A cancel would wake the next single active consumer, ahead of what we still have in hand.
    if (this.keepsOrder) return;
    this.stopped = true;
    await this.adjust();
  }

  /**
   * Call before a planned close. An ack has no reply, and a channel that is busy with a quorum queue
   * keeps acks back and loses them if it closes. A `get` is answered only after what came before.
   */
  async deliverAcks(): Promise<void> {
    this.acks.flush();
    if (!this.keepsOrder && Date.now() - this.lastAckAt < SECOND)
      await this.channel.get(this.queue);
  }

  async close(reason: unknown = new Error('stopped')): Promise<void> {
    this.acks.flush();
    this.closing.abort(reason);
    await atMost(SECOND, this.channel.close());
  }

  ack(raw: Raw): void {
    this.acks.ack(raw);
    this.lastAckAt = Date.now();
    this.release(raw);
  }

  requeue(raw: Raw): void {
    this.acks.requeue(raw);
    this.release(raw);
  }

  private receive(raw: Raw | null): void {
    if (!raw) {
      void this.close(
        new Error('the broker cancelled the consumer; the queue may have been deleted'),
      );
      return;
    }
    const size = raw.content.length;
    this.acks.track(raw);
    if (size >= this.largest || ++this.sinceLargest > SIZE_MEMORY + this.prefetch) {
      this.largest = Math.max(size, this.largest / 4, 1);
      this.sinceLargest = 0;
    }

    const fits = this.bytesInHand === 0 || this.bytesInHand + size <= MAX_BYTES_IN_HAND;
    this.overBudget ||= !fits;
    if (this.keepsOrder && this.overBudget) return;
    if (this.needsAdjusting) void this.adjust();
    if (!fits) return this.acks.requeue(raw);
    this.bytesInHand += size;
    this.onMessage(raw);
  }

  private release(raw: Raw): void {
    this.bytesInHand -= raw.content.length;
    if (!this.overBudget || this.bytesInHand > MAX_BYTES_IN_HAND / 2) return;
    if (this.keepsOrder) {
      if (this.bytesInHand === 0) void this.close(START_AGAIN);
      return;
    }
    this.overBudget = false;
    void this.adjust();
  }

  /** Zero means no consumer at all. Powers of two keep it from changing with every message. */
  private get wantedPrefetch(): number {
    if (this.keepsOrder) return this.maxPrefetch;
    if (this.stopped || this.overBudget) return 0;
    if (this.largest === 0) return Math.min(FIRST_PREFETCH, this.maxPrefetch);
    const fitting = 2 ** Math.floor(Math.log2(MAX_BYTES_IN_HAND / this.largest));
    return Math.min(Math.max(fitting, 1), this.maxPrefetch);
  }

  private get needsAdjusting(): boolean {
    return this.wantedPrefetch !== this.prefetch && !this.closed.aborted;
  }

  private adjust(): Promise<void> {
    return (this.adjusting ??= this.resubscribe()
      .catch((error: unknown) => this.close(error))
      .finally(() => {
        this.adjusting = undefined;
        if (this.needsAdjusting) void this.adjust();
      }));
  }

  /** A consumer's prefetch is fixed, and quorum queues have no other kind. */
  private async resubscribe(): Promise<void> {
    while (this.needsAdjusting) {
      if (this.consumerTag !== undefined) await this.channel.cancel(this.consumerTag);
      this.consumerTag = undefined;
      this.prefetch = this.wantedPrefetch;
      if (this.prefetch === 0) continue;
      await this.channel.prefetch(this.prefetch);
      const consumer = await this.channel.consume(this.queue, (raw) => this.receive(raw));
      this.consumerTag = consumer.consumerTag;
    }
  }
}
