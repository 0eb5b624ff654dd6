import { randomUUID } from 'node:crypto';
import type { Channel } from 'amqplib';
import { ACCESS_REFUSED, replyCodeOf, type Topology } from '../../platform/broker/topology';
import { describeError } from '../../policy/classify';

export type Right = 'configure' | 'write' | 'read';

/** The name under which rights on the default exchange are granted. */
export const DEFAULT_EXCHANGE = 'amq.default';

/**
 * AMQP cannot list rights. But the broker checks a right before it looks at the request, so this
 * sends a request that cannot change anything, and reads the refusal. Undefined if it cannot be told.
 */
export async function hasRight(
  topology: Topology,
  right: Right,
  name: string,
): Promise<boolean | undefined> {
  const refusedName = (request: (channel: Channel) => Promise<unknown>): Promise<unknown> =>
    topology.run(request).then(() => undefined, nameRefusedIn);
  if (right === 'configure') {
    const invalid = { arguments: { 'x-message-ttl': -1 } };
    return (await refusedName((channel) => channel.assertQueue(name, invalid))) === undefined;
  }
  // Removing a binding that never existed needs "write" on one end and "read" on the other.
  const [destination, source] = right === 'write' ? [name, randomUUID()] : [DEFAULT_EXCHANGE, name];
  const refused = await refusedName((channel) =>
    channel.unbindExchange(destination, source, randomUUID()),
  );
  if (refused === name) return false;
  return right === 'read' && refused !== undefined ? undefined : true;
}

function nameRefusedIn(error: unknown): string | undefined {
  if (typeof replyCodeOf(error) !== 'number') throw error;
  if (replyCodeOf(error) !== ACCESS_REFUSED) return undefined;
  return /access to \w+ '(.*)' in vhost/.exec(describeError(error))?.[1];
}
