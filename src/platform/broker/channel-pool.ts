import type { Channel } from 'amqplib';
import type { Connection } from './connection';

const MAX_IDLE = 64;

/** Any refusal closes the channel that it came on, so each call has a channel to itself. */
export class ChannelPool {
  private readonly idle = new Set<Channel>();
  private readonly closed = new WeakSet<Channel>();

  constructor(readonly connection: Connection) {}

  async run<Value>(call: (channel: Channel) => Promise<Value>): Promise<Value> {
    const [reused] = this.idle;
    if (reused) this.idle.delete(reused);
    const channel = reused ?? (await this.open());
    let isReusable = false;
    try {
      const value = await call(channel);
      isReusable = true;
      return value;
    } finally {
      this.release(channel, isReusable);
    }
  }

  private async open(): Promise<Channel> {
    const channel = await this.connection.channel();
    return channel.once('close', () => {
      this.closed.add(channel);
      this.idle.delete(channel);
    });
  }

  private release(channel: Channel, isReusable: boolean): void {
    if (this.closed.has(channel)) return;
    if (isReusable && this.idle.size < MAX_IDLE) this.idle.add(channel);
    else channel.close().catch(() => undefined);
  }
}
