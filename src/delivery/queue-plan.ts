import {
  deadLetterQueue,
  defaultErrorRoute,
  workQueue,
  type ErrorRoute,
  type QueueDeclaration,
} from '../broker/layout';
import { ConfigError } from '../config/config-error';
import { retrySchema, type Config, type QueueConfig } from '../config/schema';
import type { RetrySettings } from '../policy/backoff';

export interface Limits {
  /** Messages in one call of the handler. */
  batchSize: number;
  /** Calls of the handler at one time. */
  concurrency: number;
  /** Unacked messages, unless they are large. */
  prefetch: number;
}

/** A queue as the code that handles it declares it. The config file has the last word. */
export interface QueueDefaults {
  queue: string;
  limits: Limits;
  errors?: ErrorRoute;
  declaration?: QueueDeclaration;
  retry?: RetrySettings;
}

/** Everything about one queue that is consumed. */
export interface QueuePlan {
  name: string;
  /** Which `@RabbitSubscribe` handler takes its messages. */
  handler: string;
  limits: Limits;
  retry: RetrySettings;
  /** Absent for a queue that we only wait for. */
  declaration?: QueueDeclaration;
  /** Absent for a dead-letter queue, whose messages are never given up on. */
  errors?: ErrorRoute;
}

/** Two batches are written while two more arrive. */
export const DATABASE_LIMITS: Limits = { batchSize: 500, concurrency: 2, prefetch: 2000 };

export function oneAtATime(concurrency: number): Limits {
  return { batchSize: 1, concurrency, prefetch: Math.min(Math.max(8 * concurrency, 64), 2000) };
}

export const HTTP_HANDLER = 'target:http';
export const TABLE_HANDLER = 'target:table';
export const COLLECT_HANDLER = 'collect';

export function handlerFor(queue: string): string {
  return `queue:${queue}`;
}

const DEFAULT_RETRY = retrySchema.parse({});

/** Plans the queues that have a handler or a target, and the dead-letter queues behind them. */
export function planQueues(config: Config, declared: QueueDefaults[]): QueuePlan[] {
  const configured = new Map(Object.entries(config.queues));
  const names = new Set([...declared.map(({ queue }) => queue), ...configured.keys()]);
  const plans = [...names].map((name) =>
    planQueue(
      name,
      declared.find(({ queue }) => queue === name),
      configured.get(name),
    ),
  );

  const deadLetterQueues = new Set(plans.flatMap(({ errors }) => errors?.queue ?? []));
  const collected = new Set([...deadLetterQueues, ...config.collect.map(({ queue }) => queue)]);
  const collectors = [...collected].map((name): QueuePlan => {
    if (names.has(name))
      throw new ConfigError(`queues.${name}: this name is taken by a dead-letter queue`);
    return {
      name,
      handler: COLLECT_HANDLER,
      limits: DATABASE_LIMITS,
      retry: DEFAULT_RETRY,
      declaration: deadLetterQueues.has(name) ? deadLetterQueue(name) : undefined,
    };
  });
  return [...plans, ...collectors];
}

function planQueue(
  name: string,
  defaults: QueueDefaults | undefined,
  config: QueueConfig | undefined,
): QueuePlan {
  const errors = defaults?.errors ?? defaultErrorRoute(name);
  const common = {
    name,
    errors,
    declaration: defaults?.declaration ?? workQueue(name, errors),
    retry: config?.retry ?? defaults?.retry ?? DEFAULT_RETRY,
  };
  const http = config?.target?.http;
  if (http) return { ...common, handler: HTTP_HANDLER, limits: oneAtATime(http.concurrency) };
  if (config?.target) return { ...common, handler: TABLE_HANDLER, limits: DATABASE_LIMITS };
  if (defaults) return { ...common, handler: handlerFor(name), limits: defaults.limits };
  throw new ConfigError(`queues.${name}: expected a target, since no handler takes this queue`);
}
