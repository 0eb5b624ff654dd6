import { RABBIT_CONTEXT_TYPE_KEY, RABBIT_HANDLER } from '@golevelup/nestjs-rabbitmq';
import { Injectable } from '@nestjs/common';
import { DiscoveryService, ExternalContextCreator, MetadataScanner } from '@nestjs/core';
import type { Pipeline } from './batch';
import { CONNECTION, type Subscription } from './subscription';

export interface Handler {
  subscription: Subscription;
  pipeline: Pipeline;
}

/** A guard or filter written for HTTP would refuse or swallow messages, so only interceptors run. */
const ENHANCERS = { interceptors: true, guards: false, filters: false };

/**
 * Finds the `@RabbitSubscribe` methods that are ours. We consume for them ourselves, because
 * golevelup's consumer gives a whole batch one outcome and acks on any normal return.
 */
@Injectable()
export class Handlers {
  constructor(
    private readonly discovery: DiscoveryService,
    private readonly scanner: MetadataScanner,
    private readonly contexts: ExternalContextCreator,
  ) {}

  discover(): Handler[] {
    const instances = [...this.discovery.getProviders(), ...this.discovery.getControllers()]
      .map((wrapper): unknown => wrapper.instance)
      .filter((instance) => typeof instance === 'object' && instance !== null);
    return [...new Set(instances)].flatMap((instance) => this.handlersOf(instance));
  }

  private handlersOf(instance: object): Handler[] {
    const prototype = Object.getPrototypeOf(instance) as Record<
      string,
      (...args: unknown[]) => unknown
    > | null;
    return this.scanner.getAllMethodNames(prototype).flatMap((name) => {
      const method = prototype?.[name];
      const subscription =
        method && (Reflect.getMetadata(RABBIT_HANDLER, method) as Subscription | undefined);
      if (!method || subscription?.connection !== CONNECTION) return [];
      const pipeline: Pipeline = this.contexts.create(
        instance,
        method,
        name,
        undefined,
        undefined,
        undefined,
        undefined,
        ENHANCERS,
        RABBIT_CONTEXT_TYPE_KEY,
      );
      return { subscription, pipeline };
    });
  }
}
