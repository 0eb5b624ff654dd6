import { RabbitSubscribe } from '@golevelup/nestjs-rabbitmq';
import { Injectable, UseInterceptors } from '@nestjs/common';
import { prepareThenWrite, type Batch, type Outcome } from '../delivery/batch';
import { toQueue } from '../delivery/nest/handler-options';
import { RetryInterceptor } from '../delivery/nest/retry.interceptor';
import { messageKey } from '../message/content/message-key';
import { contentOfMessage, type Message } from '../message/message';
import { readSale } from './read-sale';
import { SALES_EVENTS } from './sales-queues';
import type { KeyedSale } from './sales.repository';
import { SalesService } from './sales.service';

@Injectable()
export class SalesSubscriber {
  constructor(private readonly sales: SalesService) {}

  @RabbitSubscribe(toQueue(SALES_EVENTS))
  @UseInterceptors(RetryInterceptor)
  onSales({ messages }: Batch): Promise<Outcome[]> {
    return prepareThenWrite(messages, keyedSaleOf, (sales) => this.sales.recordAll(sales));
  }
}

function keyedSaleOf(message: Message): KeyedSale {
  const { itemName, price } = readSale(contentOfMessage(message));
  return { key: messageKey(message.id), itemName, price };
}
