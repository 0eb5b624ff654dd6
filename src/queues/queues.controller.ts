import { randomUUID } from 'node:crypto';
import {
  Get,
  HttpCode,
  NotFoundException,
  Param,
  PayloadTooLargeException,
  Post,
} from '@nestjs/common';
import { Allow, GuardedController, Who, type Caller } from '../access/access.guard';
import { Broker } from '../broker/broker';
import { addressOf } from '../broker/layout';
import { splitProperties } from '../broker/properties';
import { NotPublishedError, type Outgoing } from '../broker/publisher';
import { within } from '../concurrency/time';
import { SECOND } from '../config/duration';
import type { Page } from '../dead-letters/api';
import type { Consumer } from '../delivery/consumer';
import { Consumers } from '../delivery/consumers';
import { QueueRecords } from '../delivery/queue-records';
import { ValidBody } from '../http/input';
import { BadMessageError, TargetDownError } from '../policy/errors';
import {
  giveUpRequestSchema,
  MAX_MESSAGE_BYTES,
  sendRequestSchema,
  type GiveUpRequest,
  type HeldMessage,
  type PauseState,
  type SendRequest,
  type SendResult,
} from './api';

const CONFIRM_TIMEOUT = 10 * SECOND;

@GuardedController('api/queues')
export class QueuesController {
  constructor(
    private readonly consumers: Consumers,
    private readonly broker: Broker,
    private readonly records: QueueRecords,
  ) {}

  @Post(':name/messages')
  @HttpCode(200)
  @Allow('client')
  async send(
    @Param('name') name: string,
    @ValidBody(sendRequestSchema) { messages }: SendRequest,
  ): Promise<SendResult> {
    const address = addressOf(this.consumerOf(name).plan.name);
    const outgoing = messages.map(outgoingOf);
    try {
      await within(
        CONFIRM_TIMEOUT,
        Promise.all(outgoing.map((message) => this.broker.publisher.publish(address, message))),
      );
    } catch (error) {
      if (!(error instanceof NotPublishedError)) throw error;
      throw error.kind === 'unencodable'
        ? new BadMessageError(error.message)
        : new TargetDownError(error.message);
    }
    return { messages: outgoing.map(({ options }) => ({ id: String(options.messageId) })) };
  }

  /** It takes hold here at once, and on other instances within a second. */
  @Post(':name/pause')
  @HttpCode(200)
  pause(@Param('name') name: string): Promise<PauseState> {
    return this.setPaused(name, true);
  }

  @Post(':name/resume')
  @HttpCode(200)
  resume(@Param('name') name: string): Promise<PauseState> {
    return this.setPaused(name, false);
  }

  @Get(':name/held')
  @Allow('viewer')
  held(@Param('name') name: string): Page<HeldMessage> {
    const items = this.consumerOf(name).held.map(({ id, receivedAt, heldFor }) => ({
      messageId: id,
      receivedAt: new Date(receivedAt).toISOString(),
      error: heldFor?.error ?? '',
    }));
    return { items, total: items.length, next: null };
  }

  @Post(':name/held/dead-letter')
  @HttpCode(202)
  giveUp(
    @Param('name') name: string,
    @ValidBody(giveUpRequestSchema) { messageId }: GiveUpRequest,
    @Who() caller: Caller,
  ): GiveUpRequest {
    if (!this.consumerOf(name).giveUpOn(messageId, caller.name)) {
      throw new NotFoundException('This instance holds no message with that id');
    }
    return { messageId };
  }

  private async setPaused(name: string, paused: boolean): Promise<PauseState> {
    await this.records.setPaused(this.consumerOf(name).plan.name, paused);
    return { name, paused };
  }

  private consumerOf(name: string): Consumer {
    const consumer = this.consumers.of(name);
    if (!consumer) throw new NotFoundException('There is no such queue');
    return consumer;
  }
}

function outgoingOf({
  body,
  encoding,
  contentType,
  id,
  headers,
}: SendRequest['messages'][number]): Outgoing {
  const bytes = Buffer.from(body, encoding);
  if (bytes.length > MAX_MESSAGE_BYTES) {
    throw new PayloadTooLargeException(
      `A message is larger than the limit of ${MAX_MESSAGE_BYTES} bytes`,
    );
  }
  const { carried } = splitProperties({ contentType, headers });
  return { body: bytes, options: { ...carried, messageId: id ?? randomUUID() } };
}
