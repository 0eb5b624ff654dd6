import { RabbitSubscribe } from '@golevelup/nestjs-rabbitmq';
import { applyDecorators, UseInterceptors } from '@nestjs/common';
import { z } from 'zod';
import { parseOrExplain } from '../config/config-error';
import { duration, MINUTE, SECOND } from '../config/duration';
import { retrySchema } from '../config/queue-settings';
import { count, queueName } from '../config/values';
import { oneAtATime } from '../delivery/queue-plan';
import { RetryInterceptor } from '../delivery/retry.interceptor';
import { toQueue, type Subscription } from '../delivery/subscription';
import { callHandler } from './call-handler';
import { CrashInterceptor } from './crash.interceptor';
import type { ChannelSubscribeOptions } from './types';

const optionsSchema = z.strictObject({
  queue: queueName,
  retry: retrySchema.optional(),
  concurrency: count(1, 1000).default(16),
  timeout: duration(1, 20 * MINUTE).default(30 * SECOND),
  deserializer: z
    .custom<(body: Buffer) => unknown>(
      (value) => typeof value === 'function',
      'expected a function',
    )
    .optional(),
});

/**
 * Delivers a queue's messages to a method of a provider: `(payload, context: MessageContext)`.
 * Returning acks. `BadMessageError` dead-letters, `TargetDownError` holds, and other errors retry.
 */
export function ChannelSubscribe(options: ChannelSubscribeOptions): MethodDecorator {
  const { queue, retry, concurrency, ...call } = parseOrExplain(
    optionsSchema,
    options,
    () => '@ChannelSubscribe',
  );
  const subscription: Subscription = {
    ...toQueue({ queue, retry, limits: oneAtATime(concurrency) }),
    adapt:
      (method) =>
      ({ messages, abandoned }) =>
        Promise.all(
          messages.map((message) =>
            callHandler(method, message, abandoned, call).then(() => undefined),
          ),
        ),
  };
  return applyDecorators(
    RabbitSubscribe(subscription),
    UseInterceptors(RetryInterceptor, CrashInterceptor),
  );
}
