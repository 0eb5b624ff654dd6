import { randomUUID } from 'node:crypto';
import {
  BadRequestException,
  Get,
  NotFoundException,
  Param,
  PayloadTooLargeException,
  Post,
} from '@nestjs/common';
import { Allow, GuardedController, Who, type Caller } from '../access/access.guard';
import { audit } from '../audit/audit';
import { Broker } from '../broker/broker';
import { addressOf } from '../broker/layout';
import { splitProperties } from '../broker/properties';
import { NotPublishedError, type Outgoing } from '../broker/publisher';
import { within } from '../concurrency/time';
import { SECOND } from '../config/duration';
import { quote } from '../content/content-error';
import { Database } from '../database/database';
import type { Consumer } from '../delivery/consumer';
import { Consumers } from '../delivery/consumers';
import { QueueRecords } from '../delivery/queue-records';
import { Operation } from '../http/describe';
import { ValidBody } from '../http/input';
import { wholePage, type Page } from '../http/page';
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
    private readonly database: Database,
    private readonly records: QueueRecords,
  ) {}

  @Post(':name/messages')
  @Operation('Publish messages, durably')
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
  @Operation('Stop delivering, on every instance')
  pause(@Param('name') name: string, @Who() caller: Caller): Promise<PauseState> {
    return this.setPaused(name, true, caller);
  }

  @Post(':name/resume')
  @Operation('Deliver again')
  resume(@Param('name') name: string, @Who() caller: Caller): Promise<PauseState> {
    return this.setPaused(name, false, caller);
  }

  @Get(':name/held')
  @Allow('viewer')
  @Operation('List the messages that this instance holds')
  held(@Param('name') name: string): Page<HeldMessage> {
    const items = this.consumerOf(name).held.map(({ id, receivedAt, heldFor }) => ({
      messageId: id,
      receivedAt: new Date(receivedAt).toISOString(),
      error: heldFor?.error ?? '',
    }));
    return wholePage(items);
  }

  @Post(':name/held/dead-letter')
  @Operation('Give up on a held message', giveUpRequestSchema, 202)
  async giveUp(
    @Param('name') name: string,
    @ValidBody(giveUpRequestSchema) { messageId }: GiveUpRequest,
    @Who() caller: Caller,
  ): Promise<GiveUpRequest> {
    const consumer = this.consumerOf(name);
    await this.database.transaction(async (sql) => {
      await audit(sql, {
        who: caller.name,
        action: 'queue.give-up',
        subject: name,
        details: { messageId },
      });
      if (!consumer.giveUpOn(messageId, caller.name))
        throw new NotFoundException('This instance holds no message with that id');
    });
    return { messageId };
  }

  private async setPaused(name: string, paused: boolean, caller: Caller): Promise<PauseState> {
    await this.records.setPaused(this.consumerOf(name).plan.name, paused, caller.name);
    return { name, paused };
  }

  private consumerOf(name: string): Consumer {
    const consumer = this.consumers.of(name);
    if (!consumer) throw new NotFoundException(`This service has no queue named ${quote(name)}`);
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
  // Node skips what is not base64, and would send the rest as if nothing were wrong.
  if (encoding === 'base64' && /[^\w+/=\s-]/.test(body))
    throw new BadRequestException('body: expected base64');
  if (bytes.length > MAX_MESSAGE_BYTES) {
    throw new PayloadTooLargeException(
      `A message is larger than the limit of ${MAX_MESSAGE_BYTES} bytes`,
    );
  }
  const { carried } = splitProperties({ contentType, headers });
  return { body: bytes, options: { ...carried, messageId: id ?? randomUUID() } };
}
