import { randomUUID } from 'node:crypto';
import type { Channel } from 'amqplib';
import { ACCESS_REFUSED, replyCodeOf, type Topology } from '../broker/topology';
import { describeError } from '../policy/classify';

export type Right = 'configure' | 'write' | 'read';

export interface QueueFacts {
  durable: boolean;
  autoDelete: boolean;
  arguments: Record<string, string | number | boolean>;
}

/** The name under which rights on the default exchange are granted. */
export const DEFAULT_EXCHANGE = 'amq.default';
const INEQUIVALENT =
  /inequivalent arg '([\w-]+)'.*but current is (?:none|(?:the value )?'(.*?)'(?: of type '(\w+)')?)"?$/;
const MAX_ARGUMENTS = 30;

/**
 * AMQP cannot list rights or a queue's arguments. But the broker checks a right before it looks at
 * the request, and names an argument that differs. So these send requests that cannot change
 * anything, and read the refusals.
 */
export class BrokerProbes {
  constructor(private readonly topology: Topology) {}

  /** Undefined if it cannot be told. Rights go by name, for queues and exchanges alike. */
  async has(right: Right, name: string): Promise<boolean | undefined> {
    if (right === 'configure') {
      const invalid = { arguments: { 'x-message-ttl': -1 } };
      return (
        (await this.refusedName((channel) => channel.assertQueue(name, invalid))) === undefined
      );
    }
    // Removing a binding that never existed needs "write" on one end and "read" on the other.
    const [destination, source] =
      right === 'write' ? [name, randomUUID()] : [DEFAULT_EXCHANGE, name];
    const refused = await this.refusedName((channel) =>
      channel.unbindExchange(destination, source, randomUUID()),
    );
    if (refused === name) return false;
    return right === 'read' && refused !== undefined ? undefined : true;
  }

  /** Of a queue that exists. Undefined if the account may not ask. Policies are not seen. */
  async factsOf(queue: string): Promise<QueueFacts | undefined> {
    const facts: QueueFacts = { durable: true, autoDelete: false, arguments: {} };
    for (let round = 0; round < MAX_ARGUMENTS; round++) {
      const refusal = await this.topology
        .run((channel) => channel.assertQueue(queue, facts))
        .then(() => undefined, describeError);
      if (refusal === undefined) return facts;
      const [, name, value, type] = INEQUIVALENT.exec(refusal) ?? [];
      if (name === undefined || value === undefined) return undefined;
      if (name === 'durable') facts.durable = value === 'true';
      else if (name === 'auto_delete') facts.autoDelete = value === 'true';
      else facts.arguments[name] = typed(value, type);
    }
    return undefined;
  }

  private async refusedName(
    request: (channel: Channel) => Promise<unknown>,
  ): Promise<string | undefined> {
    try {
      await this.topology.run(request);
      return undefined;
    } catch (error) {
      if (typeof replyCodeOf(error) !== 'number') throw error;
      if (replyCodeOf(error) !== ACCESS_REFUSED) return undefined;
      return /access to \w+ '(.*)' in vhost/.exec(describeError(error))?.[1];
    }
  }
}

function typed(value: string, type: string | undefined): string | number | boolean {
  if (type === 'longstr') return value;
  if (value === 'true' || value === 'false') return value === 'true';
  return /^-?\d+$/.test(value) ? Number(value) : value;
}
