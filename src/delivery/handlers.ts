import { RABBIT_CONTEXT_TYPE_KEY, RABBIT_HANDLER } from '@golevelup/nestjs-rabbitmq';
import { Injectable } from '@nestjs/common';
import { DiscoveryService, ExternalContextCreator, MetadataScanner } from '@nestjs/core';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper';
import { ConfigError } from '../config/config-error';
import type { Pipeline } from './batch';
import { CONNECTION, type Method, type Subscription } from './subscription';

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

  /** By the name that a queue's plan gives. */
  discover(): Map<string, Handler> {
    const wrappers = [...this.discovery.getProviders(), ...this.discovery.getControllers()];
    const handlers = new Map<string, Handler>();
    for (const handler of wrappers
      .filter(({ isAlias }) => !isAlias)
      .flatMap((wrapper) => this.handlersOf(wrapper))) {
      const { name, queue = name } = handler.subscription;
      if (handlers.has(name))
        throw new ConfigError(
          `The queue ${queue} has two handlers, and would be split between them`,
        );
      handlers.set(name, handler);
    }
    return handlers;
  }

  private handlersOf(wrapper: InstanceWrapper<unknown>): Handler[] {
    const { instance } = wrapper;
    if (typeof instance !== 'object' || instance === null) return [];
    const prototype = Object.getPrototypeOf(instance) as Record<string, Method> | null;

    return this.scanner.getAllMethodNames(prototype).flatMap((name) => {
      const method = prototype?.[name];
      const subscription =
        method && (Reflect.getMetadata(RABBIT_HANDLER, method) as Subscription | undefined);
      if (!method || subscription?.connection !== CONNECTION) return [];
      if (!wrapper.isDependencyTreeStatic() || wrapper.isTransient) {
        throw new ConfigError(
          `${String(wrapper.name)}.${name} must be on a provider with the default scope`,
        );
      }
      const callback = subscription.adapt
        ? withMetadataOf(method, subscription.adapt(method.bind(instance)) as Method)
        : method;
      const pipeline: Pipeline = this.contexts.create(
        instance,
        callback,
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

/** Nest finds a method's interceptors in its metadata. */
function withMetadataOf(original: Method, adapted: Method): Method {
  for (const key of Reflect.getMetadataKeys(original)) {
    Reflect.defineMetadata(key, Reflect.getMetadata(key, original), adapted);
  }
  return adapted;
}
