import { replyCodeOf, type Topology } from '../../platform/broker/topology';
import { describeError } from '../../policy/classify';

/** A fanout exchange ignores a binding's arguments, but they tell our binding from anyone else's. */
const OUR_MARK = { 'x-made-by': 'dead-letter-channel' };
const PRECONDITION_FAILED = 406;

/** Declares it if it is missing. False if the broker has an exchange of another type by this name. */
export async function ensureFanout(topology: Topology, name: string): Promise<boolean> {
  try {
    await topology.run((channel) => channel.assertExchange(name, 'fanout', { durable: true }));
    return true;
  } catch (error) {
    if (replyCodeOf(error) === PRECONDITION_FAILED)
      return !describeError(error).includes("inequivalent arg 'type'");
    // It may exist although this account may not declare it. If not, this names the missing right.
    await topology.ensureExchange(name, 'fanout');
    return true;
  }
}

export async function bind(topology: Topology, exchange: string, queue: string): Promise<void> {
  await topology.run((channel) => channel.bindQueue(queue, exchange, '', OUR_MARK));
}

/** `hasUnmarked` says that version 0.1.0 bound the queue too, without the mark. */
export async function unbind(
  topology: Topology,
  exchange: string,
  queue: string,
  hasUnmarked: boolean,
): Promise<void> {
  await topology.run(async (channel) => {
    await channel.unbindQueue(queue, exchange, '', OUR_MARK);
    if (hasUnmarked) await channel.unbindQueue(queue, exchange, '');
  });
}

/** An exchange that someone else has bound a queue to is left to them. */
export async function deleteIfUnused(topology: Topology, name: string): Promise<void> {
  try {
    await topology.run((channel) => channel.deleteExchange(name, { ifUnused: true }));
  } catch (error) {
    if (replyCodeOf(error) !== PRECONDITION_FAILED) throw error;
  }
}
