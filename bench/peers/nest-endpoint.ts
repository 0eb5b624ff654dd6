import 'reflect-metadata';
import { Body, Controller, Headers, HttpCode, Module, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { StockSales, StockSalesModule } from './nest-sales';
import type { SaleMessage } from './sale';

@Controller('db-service')
class SalesController {
  constructor(private readonly sales: StockSales) {}

  @Post()
  @HttpCode(200)
  record(@Headers('idempotency-key') key: string, @Body() body: SaleMessage) {
    return this.sales.record(key, body);
  }
}

@Module({ imports: [StockSalesModule], controllers: [SalesController] })
class EndpointModule {}

async function main() {
  // On Fastify like the product, so that Express is no part of the difference.
  const app = await NestFactory.create(EndpointModule, new FastifyAdapter());
  await app.listen(0, '127.0.0.1');
  console.log(`listening on ${await app.getUrl()}`);
}

void main();
