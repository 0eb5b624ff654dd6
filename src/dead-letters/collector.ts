import { RabbitSubscribe } from '@golevelup/nestjs-rabbitmq';
import { Injectable, UseInterceptors } from '@nestjs/common';
import { Settings } from '../config/settings';
import { Database } from '../database/database';
import type { Batch, Outcome } from '../delivery/batch';
import { COLLECT_HANDLER } from '../delivery/queue-plan';
import { RetryInterceptor } from '../delivery/retry.interceptor';
import { toPlannedQueues } from '../delivery/subscription';
import { redact } from '../logging/redact';
import { classify } from '../policy/classify';
import { TargetDownError } from '../policy/errors';
import { arrivalOf } from './arrival';
import { storeArrivals } from './store-arrivals';

/** Moves dead letters from the broker into PostgreSQL. */
@Injectable()
export class Collector {
  constructor(
    private readonly database: Database,
    private readonly settings: Settings,
  ) {}

  @RabbitSubscribe(toPlannedQueues(COLLECT_HANDLER))
  @UseInterceptors(RetryInterceptor)
  async collect({ queue, messages }: Batch): Promise<Outcome[]> {
    const origin = this.settings.config.collect.find((source) => source.queue === queue)?.origin;
    try {
      await storeArrivals(
        this.database,
        messages.map((message) => arrivalOf(message, queue, origin)),
      );
      return messages.map(() => undefined);
    } catch (error) {
      // A dead letter has nowhere further to go, so every failure is a hold.
      const failure = classify(error);
      throw new TargetDownError(failure.fault === 'target' ? failure.summary : redact(error));
    }
  }
}
