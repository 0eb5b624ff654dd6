import { ConflictException, Delete, Get, Param, Post, Put } from '@nestjs/common';
import { Allow, GuardedController, Who } from '../access/access.guard';
import type { Caller } from '../access/callers';
import { exchangeSettingsSchema, type ExchangeSettings } from '../config/queue-settings';
import { Catalogue } from '../delivery/catalogue';
import { Sender } from '../delivery/sender';
import { Operation } from '../http/describe';
import { ValidBody } from '../http/input';
import { pageSchema, wholePage, type Page } from '../http/page';
import {
  exchangeSchema,
  sendRequestSchema,
  sendResultSchema,
  type Exchange,
  type SendRequest,
  type SendResult,
} from './api';
import { ExchangeAdmin } from './exchange-admin';
import { sendRequested } from './send-request';
import { rereadHeaderNumbers } from './sent-headers';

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
