import { RabbitSubscribe } from '@golevelup/nestjs-rabbitmq';
import { Injectable, UseInterceptors, type OnApplicationShutdown } from '@nestjs/common';
import { Settings } from '../config/settings';
import type { Batch, Outcome } from '../delivery/batch';
import { HTTP_HANDLER } from '../delivery/queue-plan';
import { RetryInterceptor } from '../delivery/retry.interceptor';
import { toPlannedQueues } from '../delivery/subscription';
import { HttpTarget } from './http-target';

/** The handlers of the queues whose target is named in the config. */
@Injectable()
@UseInterceptors(RetryInterceptor)
export class TargetsSubscriber implements OnApplicationShutdown {
  private readonly endpoints = new Map<string, HttpTarget>();

  constructor({ config }: Settings) {
    for (const [queue, { target }] of Object.entries(config.queues)) {
      if (target?.http) this.endpoints.set(queue, new HttpTarget(target.http));
    }
  }

  @RabbitSubscribe(toPlannedQueues(HTTP_HANDLER))
  post({ queue, messages, abandoned }: Batch): Promise<Outcome[]> {
    const endpoint = targetOf(this.endpoints, queue);
    return Promise.all(messages.map((message) => endpoint.post(message, abandoned)));
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all([...this.endpoints.values()].map((endpoint) => endpoint.close()));
  }
}

function targetOf<Target>(targets: Map<string, Target>, queue: string): Target {
  const target = targets.get(queue);
  if (!target) throw new Error(`${queue} has no such target`);
  return target;
}
