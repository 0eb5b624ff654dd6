import type { RabbitSubscribe } from '@golevelup/nestjs-rabbitmq';
import { handlerFor, type QueueDefaults } from '../../catalogue/queue-plan';
import type { Batch, Outcome } from '../batch';

/** Under this connection name, a host's own `RabbitMQModule` leaves our handlers alone. */
export const CONNECTION = 'dead-letter-channel';

export type Method = (...args: unknown[]) => unknown;

export type HandlerOptions = Parameters<typeof RabbitSubscribe>[0] & {
  name: string;
  defaults?: QueueDefaults;
  /** For a method that takes something other than a batch. */
  adapt?: (method: Method) => (batch: Batch) => Promise<Outcome[]>;
};

/** Options for a `@RabbitSubscribe` handler that takes one queue. */
export function toQueue(defaults: QueueDefaults): HandlerOptions {
  return {
    connection: CONNECTION,
    name: handlerFor(defaults.queue),
    queue: defaults.queue,
    defaults,
  };
}

/** Options for a `@RabbitSubscribe` handler whose queues come from the config. */
export function toPlannedQueues(handler: string): HandlerOptions {
  return { connection: CONNECTION, name: handler };
}
