import { RabbitSubscribe } from '@golevelup/nestjs-rabbitmq';
import { Injectable, UseInterceptors } from '@nestjs/common';
import { contentOfMessage, type Message } from '../broker/message';
import { messageKey } from '../content/message-key';
import { prepareThenWrite, type Batch, type Outcome } from '../delivery/batch';
import { RetryInterceptor } from '../delivery/retry.interceptor';
import { toQueue } from '../delivery/subscription';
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
