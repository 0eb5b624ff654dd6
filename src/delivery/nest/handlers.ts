import { RABBIT_CONTEXT_TYPE_KEY, RABBIT_HANDLER } from '@golevelup/nestjs-rabbitmq';
import { Injectable, type NestInterceptor, type Type } from '@nestjs/common';
import { INTERCEPTORS_METADATA } from '@nestjs/common/constants';
import { DiscoveryService, MetadataScanner, Reflector } from '@nestjs/core';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host';
import type { InstanceWrapper } from '@nestjs/core/injector/instance-wrapper';
import { defer, from, isObservable, lastValueFrom, mergeAll, type Observable } from 'rxjs';
import { ConfigError } from '../../platform/config/config-error';
import type { Pipeline } from '../batch';
import { CONNECTION, type Method, type HandlerOptions } from './handler-options';

export interface Handler {
  subscription: HandlerOptions;
  pipeline: Pipeline;
}

/**
 * Finds the `@RabbitSubscribe` methods that are ours. We consume for them ourselves, because
 * golevelup's consumer gives a whole batch one outcome and acks on any normal return.
 */
@Injectable()
export class Handlers {
  constructor(
    private readonly discovery: DiscoveryService,
    private readonly scanner: MetadataScanner,
    private readonly reflector: Reflector,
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
        method && this.reflector.get<HandlerOptions | undefined>(RABBIT_HANDLER, method);
      if (!method || subscription?.connection !== CONNECTION) return [];
      if (!wrapper.isDependencyTreeStatic() || wrapper.isTransient) {
        throw new ConfigError(
          `${String(wrapper.name)}.${name} must be on a provider with the default scope`,
        );
      }
      const owner = instance.constructor as Type;
      const bound = method.bind(instance);
      const call = (subscription.adapt?.(bound) ?? bound) as Pipeline;
      const interceptors = [owner, method]
        .flatMap(
          (holder) =>
            this.reflector.get<(Type | NestInterceptor)[] | undefined>(
              INTERCEPTORS_METADATA,
              holder,
            ) ?? [],
        )
        .map((entry) =>
          'intercept' in entry
            ? entry
            : (wrapper.host?.injectables.get(entry)?.instance as NestInterceptor),
        );
      return { subscription, pipeline: intercepted(call, interceptors, owner, method) };
    });
  }
}

/**
 * Only the interceptors on the handler and its class run. An application's global guards, filters
 * and interceptors are written for requests, and would refuse, swallow or cut short its messages.
 */
function intercepted(
  call: Pipeline,
  interceptors: NestInterceptor[],
  owner: Type,
  method: Method,
): Pipeline {
  return (...args) => {
    const context = new ExecutionContextHost(args, owner, method);
    context.setType(RABBIT_CONTEXT_TYPE_KEY);
    const handleFrom = (index: number): Observable<unknown> => {
      const interceptor = interceptors[index];
      if (!interceptor) return defer(() => call(...args));
      const result = interceptor.intercept(context, { handle: () => handleFrom(index + 1) });
      return isObservable(result) ? result : from(result).pipe(mergeAll());
    };
    return lastValueFrom(
      defer(() => handleFrom(0)),
      { defaultValue: undefined },
    );
  };
}
