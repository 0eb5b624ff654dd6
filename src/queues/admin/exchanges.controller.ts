import { ConflictException, Delete, Get, Param, Post, Put } from '@nestjs/common';
import { Catalogue } from '../../catalogue/catalogue';
import { Sender } from '../../catalogue/sender';
import { Allow, GuardedController, Who } from '../../platform/access/access.guard';
import type { Caller } from '../../platform/access/callers';
import {
  exchangeSettingsSchema,
  type ExchangeSettings,
} from '../../platform/config/queue-settings';
import { Operation } from '../../platform/http/describe';
import { ValidBody } from '../../platform/http/input';
import { pageSchema, wholePage, type Page } from '../../platform/http/page';
import {
  exchangeSchema,
  sendRequestSchema,
  sendResultSchema,
  type Exchange,
  type SendRequest,
  type SendResult,
} from '../api';
import { sendRequested } from '../rest/send-request';
import { rereadHeaderNumbers } from '../rest/sent-headers';
import { ExchangeAdmin } from './exchange-admin';

@GuardedController('api/exchanges')
export class ExchangesController {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly admin: ExchangeAdmin,
    private readonly sender: Sender,
  ) {}

  @Get()
  @Allow('viewer')
  @Operation('List exchanges', pageSchema(exchangeSchema))
  list(): Page<Exchange> {
    return wholePage(this.catalogue.exchanges);
  }

  @Get(':name')
  @Allow('viewer')
  @Operation('Read an exchange', exchangeSchema)
  show(@Param('name') name: string): Promise<Exchange> {
    return this.admin.require(name);
  }

  @Put(':name')
  @Operation('Make an exchange, or replace its list of queues', exchangeSchema)
  async put(
    @Param('name') name: string,
    @ValidBody(exchangeSettingsSchema) settings: ExchangeSettings,
    @Who() caller: Caller,
  ): Promise<Exchange> {
    await this.admin.put(name, settings, caller.name);
    return this.show(name);
  }

  @Delete(':name')
  @Operation('Delete an exchange; its queues stay', exchangeSchema)
  async delete(@Param('name') name: string, @Who() caller: Caller): Promise<Exchange> {
    const exchange = await this.admin.require(name);
    await this.admin.delete(exchange, caller.name);
    return exchange;
  }

  @Post(':name/messages')
  @Allow('client')
  @Operation(
    'Send messages to each of its queues, with that queue’s delay and encryption',
    sendResultSchema,
  )
  async send(
    @Param('name') name: string,
    @ValidBody(sendRequestSchema, rereadHeaderNumbers) request: SendRequest,
  ): Promise<SendResult> {
    const { queues } = await this.admin.require(name);
    if (queues.length === 0)
      throw new ConflictException(`"${name}" has no queues, so the messages would be lost`);
    return sendRequested(
      this.sender,
      await Promise.all(queues.map((queue) => this.catalogue.require(queue))),
      request,
    );
  }
}
