import type { Channel } from 'amqplib';
import { describeError } from '../../policy/classify';
import { ChannelPool } from './channel-pool';
import type { Connection } from './connection';
import { deadLetterQueue, type ErrorRoute, type QueueDeclaration } from './layout';

export const ACCESS_REFUSED = 403;
const NOT_FOUND = 404;
export const EXCLUSIVE_TO_ANOTHER = 405;
const OTHER_ARGUMENTS = 406;

/** A foreign queue has arguments that we did not choose. A policy can override either kind's. */
export type Ownership = 'ours' | 'foreign';

export interface QueueCounts {
  /** Leaves out unacked messages. */
  ready: number;
  consumers: number;
}

export function replyCodeOf(error: unknown): unknown {
  return (error as { code?: unknown } | undefined)?.code;
}

/** Declares what is missing. What exists is used as it is, and is never deleted or changed. */
export class Topology {
  private readonly channels: ChannelPool;

  constructor(readonly connection: Connection) {
    this.channels = new ChannelPool(connection);
  }

  async ensureQueue({ name, arguments: args }: QueueDeclaration): Promise<Ownership> {
    try {
      await this.run((channel) => channel.assertQueue(name, { durable: true, arguments: args }));
      return 'ours';
    } catch (error) {
      const code = replyCodeOf(error);
      if (code !== OTHER_ARGUMENTS && code !== ACCESS_REFUSED) throw error;
      if (await this.inspect(name)) return 'foreign';
      throw code === ACCESS_REFUSED ? missingRight(`the queue "${name}"`, error) : error;
    }
  }

  async ensureExchange(name: string, type: 'direct' | 'fanout'): Promise<void> {
    try {
      await this.run((channel) => channel.assertExchange(name, type, { durable: true }));
    } catch (error) {
      if (replyCodeOf(error) === OTHER_ARGUMENTS) return;
      if (replyCodeOf(error) !== ACCESS_REFUSED) throw error;
      if (!(await this.hasExchange(name))) throw missingRight(`the exchange "${name}"`, error);
    }
  }

  async ensureErrorRoute({ exchange, routingKey, queue }: ErrorRoute): Promise<void> {
    await this.ensureExchange(exchange, 'direct');
    if (!(await this.inspect(queue))) await this.ensureQueue(deadLetterQueue(queue));
    try {
      await this.run((channel) => channel.bindQueue(queue, exchange, routingKey));
    } catch (error) {
      // An administrator may have bound it for us. If not, the publish comes back as unroutable.
      if (replyCodeOf(error) !== ACCESS_REFUSED) throw error;
    }
  }

  /** Nothing if there is no such queue. Zeros can be false: see `sureCount`. */
  async inspect(name: string): Promise<QueueCounts | undefined> {
    const queue = await this.lookUp((channel) => channel.checkQueue(name));
    return queue && { ready: queue.messageCount, consumers: queue.consumerCount };
  }

  async hasExchange(name: string): Promise<boolean> {
    return (await this.lookUp((channel) => channel.checkExchange(name))) !== undefined;
  }

  run<Value>(call: (channel: Channel) => Promise<Value>): Promise<Value> {
    return this.channels.run(call);
  }

  private async lookUp<Value>(
    call: (channel: Channel) => Promise<Value>,
  ): Promise<Value | undefined> {
    try {
      return await this.run(call);
    } catch (error) {
      if (replyCodeOf(error) === NOT_FOUND) return undefined;
      throw error;
    }
  }
}

function missingRight(thing: string, refusal: unknown): Error {
  const brokerSays = /ACCESS_REFUSED - (.*)"/.exec(describeError(refusal))?.[1] ?? 'access refused';
  return new Error(
    `${thing} does not exist, and the account may not declare it (${brokerSays}). ` +
      'Create it, or grant "configure" and "read" on it and "write" on its dead-letter exchange',
  );
}
