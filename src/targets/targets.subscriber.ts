import { RabbitSubscribe } from '@golevelup/nestjs-rabbitmq';
import { Injectable, UseInterceptors } from '@nestjs/common';
import { HTTP_HANDLER, TABLE_HANDLER } from '../catalogue/queue-plan';
import type { Batch, Outcome } from '../delivery/batch';
import { toPlannedQueues } from '../delivery/nest/handler-options';
import { RetryInterceptor } from '../delivery/nest/retry.interceptor';
import { Targets } from './targets';

/** The handlers of the queues whose target is named in the config. */
@Injectable()
@UseInterceptors(RetryInterceptor)
export class TargetsSubscriber {
  constructor(private readonly targets: Targets) {}

  @RabbitSubscribe(toPlannedQueues(HTTP_HANDLER))
  post({ queue, messages, abandoned }: Batch): Promise<Outcome[]> {
    const endpoint = this.targets.endpointOf(queue);
    return Promise.all(messages.map((message) => endpoint.post(message, abandoned)));
  }

  @RabbitSubscribe(toPlannedQueues(TABLE_HANDLER))
  insert({ queue, messages }: Batch): Promise<Outcome[]> {
    return this.targets.tableOf(queue).write(messages);
  }
}
