import { NO_DELIVERY_LIMIT } from '../../platform/broker/layout';
import { factsOf } from '../../platform/broker/queue-facts';
import type { Topology } from '../../platform/broker/topology';

/** Whether a queue that exists has the delivery limit that this service gives its dead-letter queues. */
export async function isOurKind(topology: Topology, queue: string): Promise<boolean> {
  const facts = await factsOf(topology, queue);
  return facts?.arguments['x-delivery-limit'] === NO_DELIVERY_LIMIT;
}
