import 'reflect-metadata';
import { RabbitMQModule, RabbitSubscribe } from '@golevelup/nestjs-rabbitmq';
import { Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { Message } from 'amqplib';
import { StockSales, StockSalesModule } from './nest-sales';
import type { SaleMessage } from './sale';
import { AMQP_URL, QUEUE } from './settings';

@Injectable()
class Subscriber {
  constructor(private readonly sales: StockSales) {}

  @RabbitSubscribe({ queue: QUEUE, createQueueIfNotExists: false })
  async onSale(body: SaleMessage, { properties }: Message) {
    await this.sales.record(properties.messageId, body);
  }
}

@Module({
  imports: [StockSalesModule, RabbitMQModule.forRoot({ uri: AMQP_URL })],
  providers: [Subscriber],
})
class ConsumerModule {}

void NestFactory.createApplicationContext(ConsumerModule);
