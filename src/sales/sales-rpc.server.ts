import { RabbitSubscribe } from '@golevelup/nestjs-rabbitmq';
import { Injectable, UseInterceptors } from '@nestjs/common';
import { Server, type CustomTransportStrategy } from '@nestjs/microservices';
import { lastValueFrom } from 'rxjs';
import { z } from 'zod';
import type { Batch, Outcome } from '../delivery/batch';
import { toQueue } from '../delivery/nest/handler-options';
import { RetryInterceptor } from '../delivery/nest/retry.interceptor';
import { isJsonObject, parseJson } from '../message/content/json';
import { messageKey } from '../message/content/message-key';
import { textOf } from '../message/content/text';
import { contentOfMessage, usableId, type Message } from '../message/message';
import { Broker } from '../platform/broker/broker';
import { addressOf } from '../platform/broker/layout';
import { EXCLUSIVE_TO_ANOTHER, replyCodeOf } from '../platform/broker/topology';
import { problemOf } from '../platform/http/problem';
import { BadMessageError } from '../policy/errors';
import { MAX_SALE_BYTES } from './read-sale';
import { SALES_REQUESTS } from './sales-queues';

export interface RpcContext {
  /** The same each time that one request is delivered. */
  key: string;
}

/**
 * Serves `@MessagePattern` handlers to a stock `ClientProxy`, on our own delivery path. Nest's RMQ
 * server would drop what it cannot parse, and read prices as floats.
 *
 * A caller that waits is told of a failure, and decides for itself. With nobody to tell, the message
 * is retried, held or dead-lettered like any other.
 */
@Injectable()
export class SalesRpcServer extends Server implements CustomTransportStrategy {
  constructor(private readonly broker: Broker) {
    super();
  }

  @RabbitSubscribe(toQueue(SALES_REQUESTS))
  @UseInterceptors(RetryInterceptor)
  onRequests({ messages }: Batch): Promise<Outcome[]> {
    return Promise.all(messages.map((message) => this.answer(message)));
  }

  listen(ready: () => void): void {
    ready();
  }

  close(): void {
    this.messageHandlers.clear();
  }

  on(): never {
    throw new Error('This transport emits no events; see /health for its state');
  }

  unwrap(): never {
    throw new Error('This transport has no connection of its own');
  }

  private async answer(message: Message): Promise<Outcome> {
    const { replyTo, correlationId } = message.properties;
    if (!replyTo || message.journey.replay) {
      await this.dispatch(message);
      return undefined;
    }
    const result = await this.dispatch(message).then(
      (response) => ({ response }),
      async (error: unknown) => {
        if (!(await this.isListening(replyTo))) throw error;
        const problem = problemOf(error);
        return { err: { ...problem, message: problem.detail } };
      },
    );
    const body = Buffer.from(JSON.stringify({ id: correlationId, ...result, isDisposed: true }));
    // The caller may have gone, and RabbitMQ 3 reports even a delivered direct reply as unroutable.
    await this.broker.publisher
      .publish(addressOf(replyTo), { body, options: { correlationId } }, 'replies')
      .catch(() => undefined);
    return undefined;
  }

  /** The broker counts a consumer on a direct reply address too, for as long as its caller is there. */
  private isListening(replyTo: string): Promise<boolean> {
    return this.broker.topology.inspect(replyTo).then(
      (queue) => (queue?.consumers ?? 0) > 0,
      (error: unknown) => replyCodeOf(error) === EXCLUSIVE_TO_ANOTHER,
    );
  }

  private async dispatch(message: Message): Promise<unknown> {
    const packet = parseJson(textOf(contentOfMessage(message), MAX_SALE_BYTES));
    const {
      pattern,
      data = null,
      id,
    } = isJsonObject(packet) ? packet : ({} as Record<string, undefined>);
    const handler = typeof pattern === 'string' && this.getHandlerByPattern(pattern);
    if (!handler) {
      const patterns = [...this.messageHandlers.keys()].join(', ');
      throw new BadMessageError(
        `Expected a Nest request, {"pattern","data"}, with the pattern ${patterns}`,
      );
    }
    // ClientProxy sets no message id, but gives each request a UUID.
    const requestId = typeof id === 'string' && z.guid().safeParse(id).success ? id : message.id;
    const context: RpcContext = {
      key: messageKey(usableId(message.properties.messageId) ?? requestId),
    };
    return lastValueFrom(this.transformToObservable<unknown>(await handler(data, context)));
  }
}
