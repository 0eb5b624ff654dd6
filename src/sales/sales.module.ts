import { Module } from '@nestjs/common';
import type { Tables } from '../platform/database/data-source';
import { CreateSales1798675200100 } from './create-sales.migration';
import { SaleEntity } from './sale.entity';
import { SalesRpcController } from './sales-rpc.controller';
import { SalesRpcServer } from './sales-rpc.server';
import { SalesController } from './sales.controller';
import { SalesRepository } from './sales.repository';
import { SalesService } from './sales.service';
import { SalesSubscriber } from './sales.subscriber';

export const SALES_TABLES: Tables = {
  entities: [SaleEntity],
  migrations: [CreateSales1798675200100],
};

@Module({
  controllers: [SalesController, SalesRpcController],
  providers: [SalesSubscriber, SalesRpcServer, SalesService, SalesRepository],
})
export class SalesModule {}
